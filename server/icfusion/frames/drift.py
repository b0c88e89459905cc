"""Finding a small offset between the two frames of one pair.

Mounts creep and calibrations age. Eight pixels are half a far person's width, and the network,
which mostly follows thermal, would put the box beside the person.
"""

from typing import NamedTuple

import cv2
import numpy as np

from icfusion.frames.decode import Picture, Pixels
from icfusion.frames.geometry import resize
from icfusion.frames.outlines import outlines, peak_of

_WIDTH = 192
_REACH = 9  # the largest offset that is tried, in pixels at that width
_INNER = np.s_[_REACH:-_REACH, _REACH:-_REACH]
_LEAST_SHIFT = 1.5
"""In pixels at `_WIDTH`: from 5 px to under 30 px at 640. Less than that is often parallax."""
_LEAST_CORRELATION = 0.045
"""Frames of different scenes stay under this."""
_LEAST_RATIO = 1.6
"""Of the correlation at the offset to that of the frames as they came."""
_MOST_RIVAL = 0.7
"""Of the best correlation. Bars fit along their length, and again one bar further on."""
_PEAK_RADIUS = 3
_MATCHED = 0.15  # the agreement from which an outline is explained by the offset
_MOST_ALIGNED_REST = 0.02  # the correlation of the other outlines, as they came
_DOUBTFUL_CORRELATION = 0.17
"""Whole scenes seldom agree better. Something near, before a dark scene, does."""
_TOLERATED_LOSS = 0.15
"""Of the network's confidence, which varies by as much when a correction is right."""
_GHOST_IOU = 0.45

Offset = tuple[float, float]
"""How far right and down the scene lies in the thermal frame, as fractions of the view."""


class Suspicion(NamedTuple):
    """An offset that the outlines show, for the network to judge."""

    offset: Offset
    least_gain: float


class DriftCheck(NamedTuple):
    suspicion: Suspicion | None
    gain: float = 0.0
    """How much surer of its objects the network is with the offset taken out."""

    @property
    def offset(self) -> Offset | None:
        """If the network agrees."""
        suspicion = self.suspicion
        return suspicion.offset if suspicion and self.gain > suspicion.least_gain else None


def find_drift(rgb: Picture, ir: Picture) -> Suspicion | None:
    size = _WIDTH, max(round(_WIDTH * ir.shape[0] / ir.shape[1]), 4 * _REACH)
    colour = outlines(resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size))
    thermal = outlines(resize(ir, size))
    fit = _correlation(colour, thermal)
    best = float(fit.max())
    if best <= max(0, _LEAST_RATIO * fit[_REACH, _REACH]):
        return None
    correlation = best / (cv2.norm(colour) * cv2.norm(thermal))
    shift = peak_of(fit) - _REACH
    # A peak at the window's edge may be the slope of one beyond it.
    in_range = np.linalg.norm(shift) >= _LEAST_SHIFT and np.abs(shift).max() < _REACH - 0.5
    if correlation <= _LEAST_CORRELATION or not in_range or _has_a_rival(fit):
        return None
    offset = float(shift[0] / size[0]), float(shift[1] / size[1])
    if _rest_is_aligned(colour, thermal, offset):
        return None
    return Suspicion(offset, 0.0 if correlation > _DOUBTFUL_CORRELATION else -_TOLERATED_LOSS)


def _correlation(colour: Pixels, thermal: Pixels) -> Pixels:
    """At each offset within reach. As complex numbers, both channels share one transform."""
    inner = cv2.copyMakeBorder(colour[_INNER], 0, 2 * _REACH, 0, 2 * _REACH, cv2.BORDER_CONSTANT)
    product = cv2.mulSpectrums(cv2.dft(thermal), cv2.dft(inner), 0, conjB=True)
    everywhere = cv2.idft(product, flags=cv2.DFT_SCALE)
    return everywhere[: 2 * _REACH + 1, : 2 * _REACH + 1, 0].copy()


def _has_a_rival(fit: Pixels) -> bool:
    _, best, _, (x, y) = cv2.minMaxLoc(fit)
    corners = (x - _PEAK_RADIUS, y - _PEAK_RADIUS), (x + _PEAK_RADIUS, y + _PEAK_RADIUS)
    return bool(cv2.rectangle(fit.copy(), *corners, 0, cv2.FILLED).max() >= _MOST_RIVAL * best)


def _rest_is_aligned(colour: Pixels, thermal: Pixels, offset: Offset) -> bool:
    """Whether the outlines that the offset does not explain agree as they came.

    Drift moves the whole scene. Parallax moves only what is near, such as a railing or a branch.
    """
    agreement = cv2.blur((colour * without_drift(thermal, offset)).sum(axis=2), (3, 3))
    explained = cv2.dilate((agreement > _MATCHED).view(np.uint8), np.ones((3, 3), np.uint8))
    colour = colour * (1 - explained)[..., None]
    thermal = thermal * (1 - without_drift(explained, (-offset[0], -offset[1])))[..., None]
    half_way = without_drift(thermal, (offset[0] / 2, offset[1] / 2))
    at_zero, on_the_way = (float(np.vdot(colour[_INNER], t[_INNER])) for t in (thermal, half_way))
    # Soft outlines that fit at the offset still agree a little at zero, and more on the way.
    limit = _MOST_ALIGNED_REST * cv2.norm(colour) * cv2.norm(thermal)
    return at_zero - max(0, on_the_way) / 2 > limit


def confidence(scores: Pixels, boxes: Pixels, threshold: float, offset: Offset) -> float:
    """By how much the objects pass the threshold, together. `scores` is (queries, classes).

    An object that the offset shows twice counts once, or its ghost would speak against correction.
    """
    best = scores.max(axis=1)
    widened = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2] + 2 * np.abs(offset)])
    kept = cv2.dnn.NMSBoxes(widened.tolist(), best.tolist(), threshold, _GHOST_IOU)
    return sum(float(best[query]) - threshold for query in kept)


def without_drift(ir: Picture, drift: Offset) -> Picture:
    x, y = np.multiply(drift, ir.shape[1::-1]).round()
    back = np.array([[1, 0, -x], [0, 1, -y]])
    return cv2.warpAffine(ir, back, ir.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
