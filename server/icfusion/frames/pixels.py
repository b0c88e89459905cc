"""Arrays of pixels: their types, their limits, and one layout for all of them."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
"""(height, width), or (height, width, 3) in RGB order, of any number type."""
Picture = NDArray[Any]
"""Pixels of 8 bits. OpenCV's annotations lose the number type, so it is left open."""
Size = tuple[int, int]
"""Width and height."""

MAX_PIXELS = 50_000_000
MIN_SIDE = 8

_MOST_CHANNELS = 4
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations


def check_type(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "uif":
        raise ValueError(f"expected integers or floats, got {dtype}")


def decoded_by_opencv(data: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("the file is damaged or cut short")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels


def plain_layout(array: Pixels) -> Pixels:
    """A view with channels last, no fourth channel, and no axes of length one."""
    check_type(array.dtype)
    pixels = array.squeeze() if array.ndim > 2 else array
    if pixels.ndim == 3 and pixels.shape[0] <= _MOST_CHANNELS < pixels.shape[2]:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim == 2:
        return pixels
    if pixels.ndim != 3 or not 2 <= pixels.shape[2] <= _MOST_CHANNELS:
        raise ValueError(f"expected one frame of 1, 3 or 4 channels, got shape {array.shape}")
    return pixels[..., :3]


def turned(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if orientation in _SIDEWAYS else size


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Undo an EXIF orientation, into contiguous memory in this machine's byte order."""
    if orientation in _SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    native = pixels.dtype if pixels.dtype.isnative else pixels.dtype.newbyteorder("=")
    return np.ascontiguousarray(pixels, native)
