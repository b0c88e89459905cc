"""Quantise and dequantise nodes around a graph's dense convolutions.

Everything is symmetric INT8, which is all that TensorRT takes. OpenVINO runs the same graph.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from icfusion.runtime.engine import Frames
from icfusion.runtime.graphs import is_grouped, with_nodes
from icfusion_export.running import peaks

_LEAST_CHANNELS = 16


def insert_qdq(model: onnx.ModelProto, pairs: Iterable[tuple[Frames, Frames]]) -> onnx.ModelProto:
    graph = model.graph
    weights = {weight.name: weight for weight in graph.initializer}
    convs = [
        node
        for node in graph.node
        if node.op_type == "Conv"
        and not is_grouped(node)
        and weights[node.input[1]].dims[1] >= _LEAST_CHANNELS
    ]
    tensors = sorted({conv.input[0] for conv in convs})
    # A typical frame's peak, not the worst one's: a rare value matters less than resolution.
    ranges = np.median(peaks(model, tensors, pairs), axis=0).clip(1e-6)
    steps = dict(zip(tensors, ranges / 127, strict=True))

    def constant(name: str, array: np.ndarray | np.generic) -> str:
        graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def round_trip(name: str, step: np.ndarray) -> list[NodeProto]:
        scale = constant(f"{name}/step", step.astype(np.float32))
        zero = constant(f"{name}/zero", np.zeros(step.shape, np.int8))
        axis: dict[str, Any] = {"axis": 0} if step.ndim else {}
        whole, rounded = f"{name}/int8", f"{name}/rounded"
        return [
            helper.make_node("QuantizeLinear", [name, scale, zero], [whole], whole, **axis),
            helper.make_node("DequantizeLinear", [whole, scale, zero], [rounded], rounded, **axis),
        ]

    nodes = []
    for name in sorted({conv.input[1] for conv in convs}):
        sizes = np.abs(numpy_helper.to_array(weights[name])).max(axis=(1, 2, 3))
        nodes += round_trip(name, sizes.clip(1e-12) / 127)
    for conv in convs:
        conv.input[1] += "/rounded"
    for node in graph.node:
        # Shortcuts read the rounded map too, or it would have to be kept in two forms.
        if node.op_type in ("Conv", "Add", "AveragePool"):
            node.input[:] = [f"{name}/rounded" if name in steps else name for name in node.input]
        nodes.append(node)
        for name in steps.keys() & node.output:
            nodes += round_trip(name, np.asarray(steps[name]))
    return with_nodes(model, nodes)
