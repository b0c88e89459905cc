"""Running a graph in FP32, to check and to measure it."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np
import onnx
import openvino as ov
from numpy.typing import NDArray
from onnx import TensorProto, helper

from icfusion.runtime.engine import Frames, Outputs
from icfusion.runtime.openvino_engine import shared_core


def _compiled(model: onnx.ModelProto, rgb: Frames, ir: Frames) -> ov.CompiledModel:
    core = shared_core()
    graph = core.read_model(model.SerializeToString())
    graph.reshape({"rgb": list(rgb.shape), "ir": list(ir.shape)})
    return core.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


def run_graph(model: onnx.ModelProto, rgb: Frames, ir: Frames) -> Outputs:
    return Outputs(*_compiled(model, rgb, ir)([rgb, ir]).to_tuple())


def peaks(
    model: onnx.ModelProto, tensors: Sequence[str], pairs: Iterable[tuple[Frames, Frames]]
) -> NDArray[np.float32]:
    """The largest magnitude in each tensor for each pair, (pairs, tensors)."""
    meter = copy.deepcopy(model)
    graph = meter.graph
    del graph.output[:]
    for name in tensors:
        size, peak = f"{name}/size", f"{name}/peak"
        graph.node.append(helper.make_node("Abs", [name], [size]))
        graph.node.append(helper.make_node("ReduceMax", [size], [peak], keepdims=0))
        graph.output.append(helper.make_tensor_value_info(peak, TensorProto.FLOAT, []))

    compiled, found = None, []
    for rgb, ir in pairs:
        compiled = compiled or _compiled(meter, rgb[None], ir[None])
        found.append(compiled([rgb[None], ir[None]]).to_tuple())
    return np.array(found, np.float32)
