"""3x3 convolutions by Winograd's F(4x4, 3x3), after Lavin and Gray 2016, for OpenVINO in FP32.

A tile of 4x4 outputs then takes 36 multiplications for each pair of channels, and not 144.
It rounds too coarsely for 16 bits or fewer.
"""

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from numpy.typing import NDArray

_TILE, _PATCH = 4, 6  # the sides of a tile of outputs, and of the inputs that it reads
_POINTS = _PATCH**2
_LEAST_CHANNELS = 64  # with fewer, the transforms cost more than they save
_LEAST_TILES = 32  # with fewer, the gain is not worth kernels of four times the size

_OF_PATCH = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_OF_KERNEL = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_TO_TILE = np.array(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)


def use_winograd(graph: ov.Model) -> None:
    """Replace the convolutions that gain by it. The graph must have a batch size of one."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Convolution" and _gains(node):
            weights = node.input_value(1).get_node()
            if weights.get_type_name() == "Convert":  # they are stored as FP16
                weights = weights.input_value(0).get_node()
            node.output(0).replace(_convolved(node.input_value(0), weights.data).output(0))


def _gains(convolution: ov.Node) -> bool:
    outputs, inputs, *kernel = convolution.input_value(1).shape
    height, width = sides = list(convolution.input_value(0).shape)[2:]
    return (
        kernel == [3, 3]
        and convolution.get_attributes()["dilations"] == [1, 1]
        and list(convolution.output(0).shape)[2:] == sides
        and min(inputs, outputs) >= _LEAST_CHANNELS
        and height % _TILE == width % _TILE == 0
        and height * width >= _LEAST_TILES * _TILE**2
    )


def _convolved(maps: ov.Output, kernels: NDArray[np.floating]) -> ov.Node:
    """OpenVINO keeps maps channels-last, so moving their channel axis copies nothing."""
    (outputs, inputs, _, _), (_, _, height, width) = kernels.shape, maps.shape
    rows, columns = height // _TILE, width // _TILE

    padded = ops.transpose(ops.pad(maps, [0, 0, 1, 1], [0, 0, 1, 1], "constant"), [0, 2, 3, 1])
    patches = ops.gather(_reshaped(padded, -1, inputs), _patch_cells(height, width), 0)
    points = _reshaped(_transformed(_OF_PATCH, patches), 1, rows, columns, _POINTS * inputs)

    weights = _in_two_dimensions(_OF_KERNEL) @ kernels.astype(np.float32).reshape(-1, 9).T
    products = ops.group_convolution(
        ops.transpose(points, [0, 3, 1, 2]),
        ops.constant(weights.reshape(_POINTS, outputs, inputs, 1, 1)),
        strides=[1, 1], pads_begin=[0, 0], pads_end=[0, 0], dilations=[1, 1],
    )  # fmt: skip

    products = _reshaped(ops.transpose(products, [0, 2, 3, 1]), -1, _POINTS, outputs)
    tiles = _reshaped(_transformed(_TO_TILE, products), rows, columns, _TILE, -1)
    joined = _reshaped(ops.transpose(tiles, [0, 2, 1, 3]), 1, height, width, outputs)
    return ops.transpose(joined, [0, 3, 1, 2])


def _patch_cells(height: int, width: int) -> NDArray[np.int32]:
    """Which cells of the padded map each tile reads, (tiles, points)."""
    cells = np.arange((height + 2) * (width + 2), dtype=np.int32).reshape(height + 2, -1)
    patches = np.lib.stride_tricks.sliding_window_view(cells, (_PATCH, _PATCH))
    return patches[::_TILE, ::_TILE].reshape(-1, _POINTS)


def _in_two_dimensions(transform: NDArray[np.number]) -> NDArray[np.float32]:
    return np.kron(transform, transform).astype(np.float32)


def _transformed(transform: NDArray[np.number], tiles: ov.Node) -> ov.Node:
    """`tiles` is (tiles, points, channels)."""
    return ops.matmul(_in_two_dimensions(transform), tiles, transpose_a=False, transpose_b=False)


def _reshaped(node: ov.Node, *shape: int) -> ov.Node:
    return ops.reshape(node, list(shape), special_zero=False)
