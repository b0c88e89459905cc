"""Whether a frame shows a scene, or only noise and what its camera writes on it."""

import cv2
import numpy as np

from icfusion.frames.decode import Pixels

OVERLAY_MARGIN = 1 / 6
"""Cameras write clocks and names within this share of the top and the bottom."""

_GRID = (40, 24)
_CLOSE_LOOK_WIDTH = 160
_CELLS = (24, 16)
_PLAIN_SCENE = 1.35
"""How much more far pixels must differ than near ones, for a glance to be enough."""
_SIDE_MARGIN = 0.1  # for a scale of temperatures
_OBJECT_IN_SPREADS = 7
_TALLER_THAN_TEXT = np.ones((7, 2), np.uint8)
_DARK = 32  # below it, 8 bits hold too little of a scene to tell it from noise
_INK = 40
_AROUND_INK = np.ones((7, 7), np.uint8)
_MOST_LIKENESS = 0.25
_MOST_KEPT_VARIANCE = 0.45


def shows_nothing(values: Pixels) -> bool:
    """Of one channel, or of colours. Even a plain wall is warmer or brighter on one side."""
    margin = int(OVERLAY_MARGIN * len(values))
    middle = values[margin : len(values) - margin]
    grid = cv2.resize(middle, _GRID, interpolation=cv2.INTER_NEAREST)
    near = cv2.norm(grid[:12, :20], grid[1:13, 1:21], cv2.NORM_L1)
    near += cv2.norm(grid[12:, 20:], grid[11:-1, 19:-1], cv2.NORM_L1)
    far = 2 * cv2.norm(grid[:12, :20], grid[12:, 20:], cv2.NORM_L1)
    rounding = 0 if values.dtype == np.float32 else 1
    if far > _PLAIN_SCENE * near + rounding * grid.size / 2:
        return False
    if values.dtype == np.uint8:
        side = int(_SIDE_MARGIN * values.shape[1])
        values = middle[:, side : values.shape[1] - side]
    step = max(1, round(middle.shape[1] / _CLOSE_LOOK_WIDTH))
    small = np.ascontiguousarray(values[::step, ::step])
    small = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    level = np.float32(np.median(small))
    if small.dtype == np.uint8 and level < _DARK:
        return bool(np.ptp(small) <= 2 * rounding)
    deviations = small - level
    spread = 1.5 * float(np.median(np.abs(deviations)))
    limit = _OBJECT_IN_SPREADS * spread + 2 * rounding
    if small.dtype == np.uint8:
        deviations[_writing(deviations, max(limit, _INK))] = 0
    # The median leaves out dead pixels.
    if (np.abs(cv2.medianBlur(deviations, 3)[1:-1, 1:-1]) > limit).any():
        return False
    return spread == 0 or _is_noise(np.where(np.abs(deviations) > limit, 0, deviations))


def _writing(deviations: Pixels, limit: float) -> Pixels:
    """Where letters and lines are, with the blur around them. They are thin, unlike a person."""
    ink = (np.abs(deviations) > limit).view(np.uint8)
    solid = cv2.medianBlur(ink, 3)
    if 2 * solid.sum() > ink.sum() or cv2.erode(solid, _TALLER_THAN_TEXT, borderValue=0).any():
        return np.zeros_like(ink, bool)
    return cv2.dilate(ink, _AROUND_INK) > 0


def _is_noise(deviations: Pixels) -> bool:
    """Noise averages out within a cell, and says nothing of the next one."""
    cells = cv2.resize(deviations, _CELLS, interpolation=cv2.INTER_AREA)
    cells -= cells.mean()
    # Cells on a diagonal share neither a row's noise nor a column's.
    alike = max(np.vdot(cells[1:, 1:], cells[:-1, :-1]), np.vdot(cells[1:, :-1], cells[:-1, 1:]))
    averages_out = cells.var() < _MOST_KEPT_VARIANCE * deviations.var()
    return bool(averages_out and alike < _MOST_LIKENESS * np.vdot(cells, cells))
