"""Where one sensor's picture has changed, at a small share of the network's cost."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.frames.blank import OVERLAY_MARGIN
from icfusion.frames.names import Sensor
from icfusion.frames.windows import WHOLE, Window

Cells = NDArray[np.float32]
"""A frame's brightness, in cells of a few pixels."""

# Of the picture's contrast. Thermal shows no shadows or lights, so less counts there.
_LEAST_CHANGE: dict[Sensor, float] = {"ir": 0.08, "rgb": 0.1}
_CODEC_NOISE = 6.0  # by so many levels a keyframe may change a cell of a still scene
_NOISE_DEVIATIONS = 6.0
_MOST_CHANGED_SHARE = 0.25  # beyond it, the light or the camera's gain has changed
_SAMPLES = 1200
_NEARBY = np.ones((5, 5), np.uint8)
_MOST_BOXES = 32
# A cell that changes in four seconds running is restless, until it has calmed down.
_MEMORY, _RESTLESS_FROM = 0.85, 3.0


class Background:
    """A cell of it is renewed only when a change is found there, and never by time.

    So a creeper's change adds up until it shows, however slow it is.
    """

    def __init__(self, sensor: Sensor, first: Cells) -> None:
        self._sensor = sensor
        self._renew(first)
        self._second = -math.inf
        self._changed_lately = np.zeros(first.shape, bool)
        self._restlessness = np.zeros(first.shape, np.float32)
        self._restless = np.zeros(first.shape, bool)

    def fits(self, cells: Cells) -> bool:
        return cells.shape == self._cells.shape

    def changes(self, cells: Cells, time: float, has_backup: bool) -> list[Window]:
        """Boxes around what has changed, as fractions of the frame.

        Restless cells are passed over where a clock may run. If another sensor would see a
        person there, as `has_backup` says, so are all others, such as those of a blinking light.
        """
        self._count_seconds(time)
        difference = cells - self._cells
        sample = np.sort(_sample(difference))
        low, middle, high = sample[[len(sample) // 6, len(sample) // 2, -len(sample) // 6]].tolist()
        # Noise raises the limit only so far: half a moving scene would look like noise too.
        noise = min(_NOISE_DEVIATIONS * (high - low) / 2, 2 * self._limit)
        changed = np.abs(difference - middle) > max(self._limit, noise)
        count = np.count_nonzero(changed)
        if count > _MOST_CHANGED_SHARE * changed.size or abs(middle) > self._limit:
            self._renew(cells)
            return [WHOLE]
        if not count:
            return []

        around = cv2.dilate(changed.view(np.uint8), _NEARBY).view(bool)
        np.copyto(self._cells, cells - middle, where=around)
        self._changed_lately |= around
        ignored = self._restless
        if not has_backup:
            margin, ignored = round(OVERLAY_MARGIN * len(cells)), ignored.copy()
            ignored[margin : len(cells) - margin] = False
        return _boxes(changed & ~ignored)

    def _renew(self, cells: Cells) -> None:
        self._cells = cells.copy()
        dark, bright = np.percentile(_sample(cells), [0.5, 99.5])
        self._limit = max(_CODEC_NOISE, _LEAST_CHANGE[self._sensor] * float(bright - dark))

    def _count_seconds(self, time: float) -> None:
        if (second := time // 1) != self._second:
            self._second = second
            self._restlessness = _MEMORY * self._restlessness + self._changed_lately
            self._restless = self._restlessness > _RESTLESS_FROM
            self._changed_lately.fill(False)


def _sample(cells: Cells) -> Cells:
    step = max(1, round(math.sqrt(cells.size / _SAMPLES)))
    return cells[::step, ::step].ravel()


def _boxes(changed: NDArray[np.bool_]) -> list[Window]:
    """The largest first. Changes near each other are one, as a walker's front and back are."""
    joined = cv2.dilate(changed.view(np.uint8), _NEARBY)
    outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rectangles = sorted(map(cv2.boundingRect, outlines), key=lambda each: -each[2] * each[3])
    (rows, columns), rim = changed.shape, len(_NEARBY) // 2
    return [
        ((x + rim) / columns, (y + rim) / rows, (x + w - rim) / columns, (y + h - rim) / rows)
        for x, y, w, h in rectangles[:_MOST_BOXES]
    ]
