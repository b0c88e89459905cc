"""Small operations on ONNX graphs."""

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

_KEEPING_THE_SIGN = ("MaxPool", "AveragePool", "QuantizeLinear", "DequantizeLinear")


def is_grouped(node: onnx.NodeProto) -> bool:
    return node.op_type == "Conv" and any(a.name == "group" and a.i > 1 for a in node.attribute)


def float_tensors(model: onnx.ModelProto) -> set[str]:
    """The names of the graph's FP32 tensors."""
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    values = [*graph.input, *graph.value_info, *graph.output]
    computed = {
        value.name for value in values if value.type.tensor_type.elem_type == TensorProto.FLOAT
    }
    return computed | {
        weight.name for weight in graph.initializer if weight.data_type == TensorProto.FLOAT
    }


def widen_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Weights that are stored as FP16 behind a cast become plain FP32 ones."""
    graph = model.graph
    stored = {
        weight.name: weight
        for weight in graph.initializer
        if weight.data_type == TensorProto.FLOAT16
    }
    nodes = []
    for node in graph.node:
        if node.op_type == "Cast" and node.input[0] in stored:
            array = numpy_helper.to_array(stored[node.input[0]]).astype(np.float32)
            graph.initializer.append(numpy_helper.from_array(array, node.output[0]))
        else:
            nodes.append(node)
    return with_nodes(model, nodes)


def unsigned_after_relu(model: onnx.ModelProto) -> onnx.ModelProto:
    """A quantised map that is never negative gets all 256 levels, in steps of half the size."""
    weights, positive = {weight.name: weight for weight in model.graph.initializer}, set()
    for node in model.graph.node:
        reads_positive = bool(node.input) and node.input[0] in positive
        if node.op_type == "Relu" or (node.op_type in _KEEPING_THE_SIGN and reads_positive):
            positive.add(node.output[0])
        if node.op_type == "QuantizeLinear" and reads_positive:
            step, zero = (weights[name] for name in node.input[1:])
            halved = np.asarray(numpy_helper.to_array(step) / 2)
            step.CopyFrom(numpy_helper.from_array(halved, step.name))
            zero.CopyFrom(numpy_helper.from_array(np.zeros((), np.uint8), zero.name))
    return model


def with_nodes(model: onnx.ModelProto, nodes: list[onnx.NodeProto]) -> onnx.ModelProto:
    """Replace the graph's nodes, and drop the weights that none of them reads."""
    graph = model.graph
    del graph.node[:]
    graph.node.extend(nodes)
    read = {name for node in nodes for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in read:
            del graph.initializer[index]
    return model
