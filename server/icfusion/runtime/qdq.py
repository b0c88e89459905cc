"""Quantise and dequantise nodes around a graph's convolutions.

Everything is symmetric INT8, which is all that TensorRT takes.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, helper, numpy_helper

from icfusion._values import Value
from icfusion.runtime.graphs import with_nodes
from icfusion.runtime.probe import Array

_MAP_LEVELS = 127  # on each side of zero
_WEIGHT_LEVELS = 63  # x86 without VNNI adds two products in 16 bits, which more would overflow
_LEAST_CHANNELS = 16  # that a kernel reads: stems and depthwise layers gain nothing
_SHORTCUTS = ("Add", "AveragePool")

Floats = NDArray[np.float32]


class MapStatistics(Value):
    peak: float
    """A typical frame's, not the worst one's: a rare value matters less than resolution."""
    channel_means: Array


Calibration = dict[str, MapStatistics]
"""By name, the maps that the quantisable convolutions read."""


def quantisable(graph: GraphProto) -> list[NodeProto]:
    shapes = {weight.name: weight.dims for weight in graph.initializer}
    convs = [node for node in graph.node if node.op_type == "Conv"]
    return [conv for conv in convs if shapes[conv.input[1]][1] >= _LEAST_CHANNELS]


def insert_qdq(model: onnx.ModelProto, maps: Calibration) -> onnx.ModelProto:
    graph = model.graph
    weights = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
    convs = {conv.name: conv for conv in quantisable(graph)}
    nodes = []
    for conv in convs.values():
        nodes += _quantise_weights(graph, conv, weights, maps[conv.input[0]].channel_means)
    for node in graph.node:
        # Shortcuts read the rounded map too, or it would have to be kept in two forms.
        if node.name in convs or node.op_type in _SHORTCUTS:
            node.input[:] = [f"{name}/rounded" if name in maps else name for name in node.input]
        nodes.append(node)
        for name in maps.keys() & node.output:
            nodes += _round_trip(graph, name, np.asarray(maps[name].peak / _MAP_LEVELS))
    return with_nodes(model, nodes)


def _quantise_weights(
    graph: GraphProto, conv: NodeProto, weights: dict[str, Floats], input_means: Floats
) -> list[NodeProto]:
    """With a step for each output channel. The bias takes back what rounding adds to its mean."""
    exact = weights[conv.input[1]]
    steps = np.abs(exact).max(axis=(1, 2, 3), keepdims=True).clip(1e-12) / _WEIGHT_LEVELS
    rounded = steps * rounded_by_kernel(exact / steps).clip(-_WEIGHT_LEVELS, _WEIGHT_LEVELS)

    inputs = exact.shape[1]
    means_by_group = input_means.reshape(-1, inputs, 1)
    errors_by_group = (rounded - exact).sum(axis=(2, 3)).reshape(len(means_by_group), -1, inputs)
    bias = weights[conv.input[2]] if len(conv.input) > 2 else 0
    corrected = bias - (errors_by_group @ means_by_group).ravel()

    name = _constant(graph, f"{conv.name}/weight", rounded)
    conv.input[1:] = [f"{name}/rounded", _constant(graph, f"{conv.name}/bias", corrected)]
    return _round_trip(graph, name, steps.ravel())


def rounded_by_kernel(levels: Floats) -> Floats:
    """Whole numbers that keep each kernel's sum, as in SQuant (Guo et al. 2022).

    Neighbouring cells of a map are alike, so errors that cancel within a kernel hardly show.
    """
    flat = levels.reshape(*levels.shape[:2], -1)
    lower = np.floor(flat)
    to_raise = (flat - lower).sum(axis=2, keepdims=True).round()
    rank_by_remainder = (lower - flat).argsort(axis=2).argsort(axis=2)
    rounded: Floats = (lower + (rank_by_remainder < to_raise)).reshape(levels.shape)
    return rounded


def _round_trip(graph: GraphProto, name: str, step: Floats) -> list[NodeProto]:
    scale = _constant(graph, f"{name}/step", step.astype(np.float32))
    zero = _constant(graph, f"{name}/zero", np.zeros(step.shape, np.int8))
    axis: dict[str, Any] = {"axis": 0} if step.ndim else {}
    whole, rounded = f"{name}/int8", f"{name}/rounded"
    return [
        helper.make_node("QuantizeLinear", [name, scale, zero], [whole], whole, **axis),
        helper.make_node("DequantizeLinear", [whole, scale, zero], [rounded], rounded, **axis),
    ]


def _constant(graph: GraphProto, name: str, array: NDArray[Any]) -> str:
    graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return name
