"""Where one sensor's picture has changed, at a small share of the network's cost."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.frames.blank import OVERLAY_MARGIN
from icfusion.frames.names import Sensor
from icfusion.frames.thermal import Thermal
from icfusion.frames.windows import WHOLE, Window

Cells = NDArray[np.float32]
"""(rows, columns): a frame's brightness, in cells of a few pixels."""

# Of the picture's contrast. Thermal shows no shadows or lights, so less counts there.
_LEAST_CHANGE: dict[Sensor, float] = {"ir": 0.08, "rgb": 0.1}
_CONTRAST_PERCENTILES = (0.5, 99.5)
_MOST_CONTRAST_IN_8_BITS = 255
_CODEC_NOISE = 6.0  # by so many levels a keyframe may change a cell of a still scene
_NOISE_DEVIATIONS = 6.0
_MOST_CHANGED_SHARE = 0.25  # beyond it, the light or the camera's gain has changed
_SAMPLES = 1200
_NEARBY = np.ones((5, 5), np.uint8)
_MOST_BOXES = 32
# A cell that changes in four seconds running is restless, until it has calmed down.
_RESTLESSNESS_KEPT_A_SECOND, _RESTLESS_FROM = 0.85, 3.0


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

    def changes(self, cells: Cells, time: float, backed_up: Window | None) -> list[Window]:
        """Boxes around what has changed, as fractions of the frame.

        Restless cells are passed over where a clock may run. They are also passed over within
        `backed_up`, where another sensor would see a person before a blinking light.
        """
        self._count_seconds(time)
        difference = cells - self._cells
        sample = np.sort(_sample(difference))
        # A sixth of normal noise lies below one standard deviation, and a sixth above.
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
        return _boxes(changed & ~(self._restless & _may_be_ignored(changed.shape, backed_up)))

    def _renew(self, cells: Cells) -> None:
        self._cells = cells.copy()
        dark, bright = np.percentile(_sample(cells), _CONTRAST_PERCENTILES)
        if self._sensor == "ir" and bright - dark > _MOST_CONTRAST_IN_8_BITS:
            # Beside a fire or a clear sky, a person would be too small a change.
            dark, bright, _ = Thermal(cells).levels(_CONTRAST_PERCENTILES)
        self._limit = max(_CODEC_NOISE, _LEAST_CHANGE[self._sensor] * float(bright - dark))

    def _count_seconds(self, time: float) -> None:
        if (second := time // 1) != self._second:
            self._second = second
            self._restlessness *= _RESTLESSNESS_KEPT_A_SECOND
            self._restlessness += self._changed_lately
            self._restless = self._restlessness > _RESTLESS_FROM
            self._changed_lately.fill(False)


def _sample(cells: Cells) -> Cells:
    step = max(1, round(math.sqrt(cells.size / _SAMPLES)))
    return cells[::step, ::step].ravel()


def _may_be_ignored(shape: tuple[int, ...], backed_up: Window | None) -> NDArray[np.bool_]:
    (rows, columns), mask = shape, np.ones(shape, bool)
    margin = round(OVERLAY_MARGIN * rows)
    mask[margin : rows - margin] = False
    if backed_up:
        x1, y1, x2, y2 = np.multiply(backed_up, (columns, rows, columns, rows))
        mask[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)] = True
    return mask


def _boxes(changed: NDArray[np.bool_]) -> list[Window]:
    """The largest first. Changes near each other are one, as a walker's front and back are."""
    joined = cv2.dilate(changed.view(np.uint8), _NEARBY)
    outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rectangles = sorted(map(cv2.boundingRect, outlines), key=lambda each: -each[2] * each[3])
    (rows, columns), boxes = changed.shape, []
    for left, top, width, height in rectangles[:_MOST_BOXES]:
        inside = changed[top : top + height, left : left + width].astype(np.uint8)
        x, y, width, height = cv2.boundingRect(inside)  # without the rim that joining added
        x, y = left + x, top + y
        boxes.append((x / columns, y / rows, (x + width) / columns, (y + height) / rows))
    return boxes
