"""Thermal values of any depth to the 8 bits that the network takes."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Picture, Pixels

_NEIGHBOUR_ROWS, _NEIGHBOUR_COLUMNS = np.argwhere([[1, 1, 1], [1, 0, 1], [1, 1, 1]]).T[..., None]
_SAMPLES = 12_000
_TOP_TELEMETRY, _BOTTOM_TELEMETRY = 3, 4  # rows: a Lepton's, and an InfiRay T2's
_LARGEST_OUTLIER = 15.0  # per cent of the frame
_STEPS = 30  # at which the search for an outlier's edge looks
_LEAST_SPAN_IN_NOISE = 48  # from black to white, in mean deviations of the noise
_LEAST_PADDING, _MOST_PADDING = 0.05, 0.95  # of the frame


class Levels(NamedTuple):
    """The values that become black and white, and the scene's median."""

    low: float
    high: float
    median: float


class Thermal:
    """One channel of thermal values."""

    def __init__(self, pixels: Pixels) -> None:
        self.values = _in_opencv_type(pixels)
        # Dead pixels are lone, so the median of each pixel's neighbourhood has none.
        self._smooth = cv2.medianBlur(self.values, 3)
        step = max(1, round(math.sqrt(pixels.size / _SAMPLES)))
        self._grid = np.s_[_TOP_TELEMETRY:-_BOTTOM_TELEMETRY:step, ::step]
        rising = np.sort(self._smooth[self._grid].astype(np.float32), axis=None)
        # Padding may lie at either end, so it is taken off once more with the signs turned.
        self._sorted = -_without_padding(-_without_padding(rising)[::-1])[::-1]

    @property
    def is_constant(self) -> bool:
        rounding = 0 if self.values.dtype == np.float32 else 1
        if self._sorted[-1] - self._sorted[0] > rounding:
            return False
        return bool(np.ptp(self._smooth[self._grid[0].start : self._grid[0].stop]) <= rounding)

    def levels(self, percentiles: tuple[float, float]) -> Levels:
        """The two percentiles, short of any fire or sky that lies far beyond the scene."""
        bottom, top = percentiles
        dark = self._between(_LARGEST_OUTLIER, bottom)
        bright = self._between(100 - _LARGEST_OUTLIER, top)
        high = _before_gap(bright, dark[0])
        low = -_before_gap([-value for value in dark], -high)
        if (low, high) != (dark[-1], bright[-1]):
            # Before a plain wall the outlier is the person, and what is left is only noise.
            values, smooth = self.values[self._grid], self._smooth[self._grid]
            inliers = cv2.inRange(values, np.array(low), np.array(high))
            noise = cv2.mean(cv2.absdiff(values, smooth), inliers)[0]
            lacking = max(0.0, _LEAST_SPAN_IN_NOISE * noise - (high - low))
            low, high = max(dark[-1], low - lacking), min(bright[-1], high + lacking)
        if high <= low:
            low, high = float(self._smooth.min()), float(self._smooth.max())
        return Levels(float(low), float(high), float(self._sorted[len(self._sorted) // 2]))

    def repaired(self, levels: Levels) -> Pixels:
        """The values, with dead pixels and rows of telemetry made like their neighbours.

        A dead pixel is a whole scale beyond every neighbour, or stuck at the type's limit.
        Two hot pixels side by side are a far person or a hot spot.
        """
        sound, span = self.values, levels.high - levels.low
        # Most frames have no pixel that far from its neighbours' median, and need no search.
        has_suspects = cv2.norm(sound, self._smooth, cv2.NORM_INF) > int(span)
        if has_suspects and len(dead := self._dead(span)):
            sound = sound.copy()
            sound.put(dead, self._smooth.take(dead))
        last = len(sound) - 1
        for rows, inner in (
            (range(_TOP_TELEMETRY), _TOP_TELEMETRY),
            (range(last, last - _BOTTOM_TELEMETRY, -1), last - _BOTTOM_TELEMETRY),
        ):
            for row in rows:
                if cv2.norm(sound[row], sound[inner], cv2.NORM_L1) > span * sound.shape[1]:
                    sound = sound.copy() if sound is self.values else sound
                    sound[row] = sound[inner]
        return sound

    def _dead(self, span: float) -> NDArray[np.intp]:
        """Their places in the flattened frame."""
        values = self.values
        limit = values.dtype.type(span)
        suspects = np.flatnonzero(cv2.absdiff(values, self._smooth) > limit)
        padded = cv2.copyMakeBorder(values, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
        rows, columns = np.divmod(suspects, values.shape[1])
        around = padded[rows + _NEIGHBOUR_ROWS, columns + _NEIGHBOUR_COLUMNS]
        own = values.take(suspects).astype(np.float32)
        is_dead = np.maximum(own - around.max(axis=0), around.min(axis=0) - own) > limit
        if values.dtype == np.uint16:
            is_dead |= (own == 0) | (own == 0xFFFF)
        return suspects.compress(is_dead)

    def _between(self, first: float, last: float) -> list[float]:
        """The values at even steps from one percentile to another."""
        indices = _percentile_indices(first, last, len(self._sorted))
        values: list[float] = self._sorted[indices].tolist()
        return values


@lru_cache(maxsize=64)
def _percentile_indices(first: float, last: float, count: int) -> NDArray[np.intp]:
    return (np.linspace(first, last, _STEPS) / 100 * (count - 1)).round().astype(np.intp)


def to_8_bits(values: Pixels, low: float, high: float) -> Picture:
    if values.dtype == np.float32:
        values = values.clip(low, high) - np.float32(low)  # keeps a narrow band's precision
        low, high = 0.0, high - low
    gain = 255 / (high - low)
    return cv2.addWeighted(values, gain, values, 0, -low * gain, dtype=cv2.CV_8U)


def _without_padding(rising: NDArray[np.float32]) -> NDArray[np.float32]:
    """Less a lowest value that is common and far from the rest, like the border of a warp."""
    rest = rising[np.searchsorted(rising, rising[0], side="right") :]
    if not _LEAST_PADDING < len(rest) / len(rising) < _MOST_PADDING:
        return rising
    low, high = rest[len(rest) // 20], rest[-1 - len(rest) // 20]
    return rest if 0 < 2 * (high - low) < low - rising[0] else rising


def _before_gap(rising: list[float], floor: float) -> float:
    """The last of `rising`, or the last before one step more than doubles the way from `floor`."""
    for place, (value, following) in enumerate(pairwise(rising)):
        if following - value > value - floor > 0:
            return rising[max(place - 1, 0)]  # `value` itself may be the outlier's blurred edge
    return rising[-1]


def _in_opencv_type(pixels: Pixels) -> Pixels:
    if pixels.dtype in (np.uint8, np.uint16):
        return pixels
    with np.errstate(over="ignore"):
        values = pixels.astype(np.float32)
    valid = np.abs(values) < 1e30  # tools mark unmeasured pixels by NaN or the largest float
    if not valid.all():
        values[~valid] = np.median(values[valid]) if valid.any() else 0
    return values
