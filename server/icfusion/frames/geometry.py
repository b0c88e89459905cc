"""Where the network's frame lies in each sensor's, and moving pixels and boxes between them.

Coordinates count from a frame's top left edge, so that a frame runs from 0 to its width.
"""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from icfusion.frames.decode import Picture, Size

Matrix = NDArray[np.float64]
Region = tuple[int, int, int, int]
"""x1, y1, x2, y2"""

_CENTRES_TO_EDGES = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])


def onto(region: Sequence[float]) -> Matrix:
    """The map from fractions of a region to the pixels of its frame."""
    x1, y1, x2, y2 = region
    return np.array([[x2 - x1, 0, x1], [0, y2 - y1, y1], [0, 0, 1]], np.float64)


def scaling(source: Size, target: Size) -> Matrix:
    return np.diag([target[0] / source[0], target[1] / source[1], 1.0])


def map_points(points: NDArray[np.floating], matrix: Matrix) -> NDArray[np.float64]:
    """(..., 2) through a 3x3 homography."""
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    # A point beyond the horizon goes far away, and does not come back on the other side.
    return np.asarray(mapped[..., :2] / np.maximum(mapped[..., 2:], 1e-9))


def map_boxes(boxes: NDArray[np.floating], matrix: Matrix, within: Region) -> NDArray[np.float64]:
    """(n, 4): the upright boxes around the mapped ones, clipped to a region."""
    corners = map_points(boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], matrix)
    corners = corners.clip(within[:2], within[2:])
    return np.concatenate([corners.min(axis=1), corners.max(axis=1)], axis=1)


def resize(
    pixels: Picture, size: Size, resampling: Literal["opencv", "pillow"] = "opencv"
) -> Picture:
    if resampling == "pillow":
        return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))
    pixels = _halved_towards(pixels, size)
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size)


def warp(pixels: Picture, from_view: Matrix, size: Size) -> Picture:
    """Show a view at `size`; `from_view` maps its fractions to `pixels`. The rest is black."""
    height, width = pixels.shape[:2]
    to_pixels = from_view @ scaling(size, (1, 1))
    middle = map_points(np.array([[0, 0], [1, 0], [0, 1]]) + np.array(size) / 2, to_pixels)
    shrink = max(1.0, float(np.linalg.norm(middle[1:] - middle[0], axis=1).min()))
    small = _halved_towards(pixels, (max(1, int(width / shrink)), max(1, int(height / shrink))))
    to_small = scaling((width, height), (small.shape[1], small.shape[0])) @ to_pixels
    by_centres = np.linalg.inv(_CENTRES_TO_EDGES) @ to_small @ _CENTRES_TO_EDGES
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(small, by_centres, size, flags=flags)


def _halved_towards(pixels: Picture, size: Size) -> Picture:
    """Bilinear sampling skips pixels when it shrinks by over two, and would lose far people."""
    while True:
        now = pixels.shape[1::-1]
        halved = [
            side // 2 if side >= 2 * goal else side for side, goal in zip(now, size, strict=True)
        ]
        if tuple(halved) == now:
            return pixels
        pixels = cv2.resize(pixels, halved)
