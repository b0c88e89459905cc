"""Frames of two bytes a pixel, as USB cameras send them: YUYV, or 16-bit values under that name.

Topdon's and InfiRay's cameras send both at once: a grey picture above the scene's temperatures.
"""

import struct

import numpy as np

from icfusion.frames.pixels import Pixels

_NO_COLOUR, _OPAQUE = 0x80, 0xFF
_HOTTEST_HIGH_BYTE = 0x70  # 175 degrees Celsius, in 64ths of a kelvin
_LEAST_CARRY = 64
_DUMP_HEADER = struct.Struct("<4H")  # rows, columns, OpenCV's type, channels
_TWO_BYTE_CHANNELS = (8, 2)


def one_channel(pairs: Pixels) -> Pixels:
    """(height, width, 2) to its grey picture, or to the 16-bit values that it holds."""
    first, second = pairs[..., 0], pairs[..., 1]
    is_even = second.min() == second.max()
    if is_even and (pairs.dtype != np.uint8 or second[0, 0] in (_NO_COLOUR, _OPAQUE)):
        return np.ascontiguousarray(first)
    if pairs.dtype == np.uint8:
        joined = np.ascontiguousarray(pairs).view("<u2")[..., 0]
        if is_even or _carries(first, second) or is_stacked(joined):
            return joined
    raise ValueError("two channels are ambiguous: send grey, RGB or one 16-bit channel")


def is_stacked(values: Pixels) -> bool:
    """Whether 16-bit values are a grey YUYV picture above a layer of temperatures."""
    if values.dtype != np.uint16 or values.ndim != 2 or len(values) <= values.shape[1]:
        return False
    top, bottom = (np.median(half) for half in np.array_split(values[::4, ::5] >> 8, 2))
    return bool(top == _NO_COLOUR and bottom < _HOTTEST_HIGH_BYTE)


def dumped_frame(data: bytes) -> Pixels | None:
    """The frame in a `.raw` file of Thermal-Camera-Redux, or None if it is no such file."""
    if len(data) > _DUMP_HEADER.size:
        rows, columns, *kind = _DUMP_HEADER.unpack_from(data)
        if (
            tuple(kind) == _TWO_BYTE_CHANNELS
            and len(data) == _DUMP_HEADER.size + 2 * rows * columns
        ):
            return np.frombuffer(data, np.uint8, offset=_DUMP_HEADER.size).reshape(rows, columns, 2)
    return None


def _carries(low: Pixels, high: Pixels) -> bool:
    """Where a smooth value's high byte rises by one, its low byte falls far. YUYV's does not."""
    low_steps: Pixels = np.diff(low.astype(np.int16))
    high_steps: Pixels = np.diff(high.astype(np.int16))
    by_one = np.abs(high_steps) == 1
    return bool(by_one.any() and (low_steps * high_steps)[by_one].mean() < -_LEAST_CARRY)
