"""What the two sensors have in common.

Brightness means different things to them, but outlines run the same way in both.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Picture, Pixels

_LEAST_EDGE_ENERGY = 16  # so that a flat picture's rounding is no outline
_DETAIL_PIXELS = (15, 15)
_SUBPIXELS = 4


def outlines(grey: Picture) -> NDArray[np.float32]:
    """Each pixel's edge direction, (height, width, 2). Angles are doubled, to lose polarity."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    across_squared, down_squared = across * across, down * down
    energy = across_squared + down_squared
    # Strong edges count alike, and those under the picture's usual strength hardly at all.
    usual = np.sort(energy[::4, ::4], axis=None)
    weight = 1 / (energy + (2 * usual[len(usual) // 2] + _LEAST_EDGE_ENERGY))
    field = cv2.merge([(across_squared - down_squared) * weight, 2 * across * down * weight])
    # What is left is detail: a skyline or a road's grain would fit nearly anywhere.
    return np.asarray(field - cv2.blur(field, _DETAIL_PIXELS), np.float32)


def peak_of(fit: Pixels) -> NDArray[np.float64]:
    """The x and y of a correlation's peak, to a quarter of a pixel."""
    fine = cv2.resize(fit, None, fx=_SUBPIXELS, fy=_SUBPIXELS, interpolation=cv2.INTER_CUBIC)
    return np.array([(place + 0.5) / _SUBPIXELS - 0.5 for place in cv2.minMaxLoc(fine)[3]])
