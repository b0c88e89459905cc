"""Which of a graph's nodes must not be computed in 16 bits."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper

from icfusion.runtime.engine import Frames
from icfusion.runtime.graphs import float_tensors
from icfusion_export.running import peaks

_LARGEST_FP16 = 65504
WIDE = _LARGEST_FP16 / 8
"""A site's frames can drive values further than the few that export sees."""


def geometry_nodes(model: onnx.ModelProto) -> list[str]:
    """The arithmetic on boxes, scores and sampling positions, and the layers at its borders.

    In BF16 a box's edge moves in steps of two pixels. These nodes are found by where their
    numbers go: into an output, a ranking or an index, with no learnt layer between.
    """
    graph, floats = model.graph, float_tensors(model)
    weights = {weight.name for weight in graph.initializer}
    makers = {name: node for node in graph.node for name in node.output if name in floats}
    readers = defaultdict(list)
    for node in graph.node:
        for name in floats.intersection(node.input):
            readers[name].append(node)

    def before(node: NodeProto) -> list[NodeProto]:
        return [] if _multiplies(node) else [makers[name] for name in node.input if name in makers]

    def after(node: NodeProto) -> list[NodeProto]:
        if _multiplies(node) and node.name not in feeding:
            return []
        following = [reader for name in node.output for reader in readers[name]]
        return [n for n in following if not _multiplies(n) or n.input[1] in weights]

    ends = [makers[output.name] for output in graph.output] + [
        node
        for node in graph.node
        if node.op_type != "Shape"
        and floats.intersection(node.input)
        and not floats.issuperset(node.output)
    ]
    feeding = _reached(ends, before)
    found = _reached([node for node in graph.node if node.name in feeding], after)
    return [node.name for node in graph.node if node.name in found]


def wide_nodes(model: onnx.ModelProto, rgb: Frames, ir: Frames) -> list[str]:
    """The nodes that meet a value over `WIDE`, on these frames or on harsher ones."""
    graph = model.graph
    names = sorted(float_tensors(model).intersection(n for node in graph.node for n in node.output))
    harsh_rgb, harsh_ir = (
        np.uint8(255) * (frames[0] > np.median(frames[0])) for frames in (rgb, ir)
    )
    largest = peaks(model, names, [*zip(rgb, ir, strict=True), (harsh_rgb, harsh_ir)]).max(axis=0)
    wide = {name for name, peak in zip(names, largest, strict=True) if not peak < WIDE}
    wide |= {
        weight.name
        for weight in graph.initializer
        if weight.data_type == TensorProto.FLOAT
        and np.abs(numpy_helper.to_array(weight)).max() >= WIDE
    }
    return [node.name for node in graph.node if wide.intersection([*node.input, *node.output])]


def _multiplies(node: NodeProto) -> bool:
    return node.op_type in ("MatMul", "Gemm", "Conv")


def _reached(
    starts: Iterable[NodeProto], neighbours: Callable[[NodeProto], list[NodeProto]]
) -> set[str]:
    seen: set[str] = set()
    waiting = list(starts)
    while waiting:
        node = waiting.pop()
        if node.name not in seen:
            seen.add(node.name)
            waiting += neighbours(node)
    return seen
