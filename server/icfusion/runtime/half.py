"""An FP32 graph to an FP16 one. TensorRT takes its precisions from the graph alone."""

from collections.abc import Collection

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from icfusion.runtime.graphs import float_tensors, widen_weights, with_nodes

_FULL, _HALF = TensorProto.FLOAT, TensorProto.FLOAT16
_SETS_ITS_OWN_TYPE = {"Cast", "Constant", "ConstantOfShape", "Range"}


def to_fp16(model: onnx.ModelProto, fp32_nodes: Collection[str]) -> onnx.ModelProto:
    """Inputs, outputs and the named nodes keep their types, with casts at the borders."""
    graph = widen_weights(model).graph
    weights = {weight.name: weight for weight in graph.initializer if weight.data_type == _FULL}
    floats = float_tensors(model)
    results = {output.name for output in graph.output}

    types = dict.fromkeys(floats, _FULL)
    copies: dict[str, str] = {}
    nodes = []

    def typed(name: str, wanted: TensorProto.DataType) -> str:
        if types.get(name, wanted) == wanted:
            return name
        if name not in copies:
            copies[name] = copy = f"{name}/{'fp16' if wanted == _HALF else 'fp32'}"
            if name in weights:
                array = numpy_helper.to_array(weights[name]).astype(np.float16)
                graph.initializer.append(numpy_helper.from_array(array, copy))
            else:
                nodes.append(helper.make_node("Cast", [name], [copy], copy, to=wanted))
        return copies[name]

    for node in graph.node:
        keeps = node.name in fp32_nodes or node.op_type in _SETS_ITS_OWN_TYPE
        wanted = _FULL if keeps or results.intersection(node.output) else _HALF
        # Shape reads no values, and Resize takes its scales as FP32 whatever it resizes.
        count = {"Shape": 0, "Resize": 1}.get(node.op_type, len(node.input))
        node.input[:count] = [typed(name, wanted) for name in node.input[:count]]
        types.update((name, wanted) for name in node.output if name in floats)
        nodes.append(node)
    del graph.value_info[:]
    return with_nodes(model, nodes)
