"""Finding a small offset between the two frames of one pair.

Mounts creep and calibrations age. Eight pixels are half a far person's width, and the network,
which mostly follows thermal, would put the box beside the person.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Picture
from icfusion.frames.geometry import resize
from icfusion.frames.outlines import outlines, peak_of

_WIDTH = 192
_REACH = 9
_LEAST_SHIFT = 1.5
"""In pixels at `_WIDTH`: from 5 px to under 30 px at 640. Less than that is often parallax."""
_LEAST_CORRELATION = 0.045
"""Frames of different scenes stay under this."""
_LEAST_GAIN = 1.6


Offset = tuple[float, float]
"""How far right and down the scene lies in the thermal frame, as fractions of the view."""


class DriftCheck(NamedTuple):
    offset: Offset | None
    """What the outlines suggest."""
    helps: bool
    """Whether the network sees at least as much with it taken out."""


def find_drift(rgb: Picture, ir: Picture) -> Offset | None:
    """The offset of the outlines, if it is clear. A near railing can give one too."""
    size = _WIDTH, max(round(_WIDTH * ir.shape[0] / ir.shape[1]), 4 * _REACH)
    colour = outlines(resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size))
    thermal = outlines(resize(ir, size))
    fit = cv2.matchTemplate(thermal, colour[_REACH:-_REACH, _REACH:-_REACH], cv2.TM_CCORR)
    best = float(fit.max())
    if best <= _LEAST_GAIN * fit[_REACH, _REACH]:
        return None
    if best <= _LEAST_CORRELATION * cv2.norm(colour) * cv2.norm(thermal):
        return None
    shift = peak_of(fit) - _REACH
    # A peak at the window's edge may be the slope of one beyond it.
    in_range = np.linalg.norm(shift) >= _LEAST_SHIFT and np.abs(shift).max() < _REACH - 0.5
    return (float(shift[0] / size[0]), float(shift[1] / size[1])) if in_range else None


def correction_helps(as_it_came: NDArray[np.float64], corrected: NDArray[np.float64]) -> bool:
    """Each is the scores of the objects that were found."""
    return len(corrected) >= len(as_it_came)


def without_drift(ir: Picture, drift: Offset) -> Picture:
    x, y = np.multiply(drift, ir.shape[::-1]).round()
    back = np.array([[1, 0, -x], [0, 1, -y]])
    return cv2.warpAffine(ir, back, ir.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
