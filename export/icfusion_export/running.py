"""Running a graph in FP32, to check and to measure it."""

import copy
from collections.abc import Iterable, Iterator, Sequence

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
    for name in tensors:
        size = f"{name}/size"
        meter.graph.node.append(helper.make_node("Abs", [name], [size]))
        meter.graph.node.append(helper.make_node("ReduceMax", [size], [f"{name}/peak"], keepdims=0))
    return np.array([*values_of(meter, [f"{name}/peak" for name in tensors], pairs)], np.float32)


def values_of(
    model: onnx.ModelProto, tensors: Sequence[str], pairs: Iterable[tuple[Frames, Frames]]
) -> Iterator[tuple[NDArray[np.float32], ...]]:
    """What those tensors hold, for each pair."""
    opened = copy.deepcopy(model)
    del opened.graph.output[:]
    for name in tensors:
        opened.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
    compiled = None
    for rgb, ir in pairs:
        compiled = compiled or _compiled(opened, rgb[None], ir[None])
        yield compiled([rgb[None], ir[None]]).to_tuple()
