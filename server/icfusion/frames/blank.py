"""Whether a frame shows a scene, or only noise and what its camera writes on it."""

import cv2
import numpy as np

from icfusion.frames.decode import Pixels

OVERLAY_MARGIN = 1 / 6
"""Cameras write clocks and names within this share of the top and the bottom."""

_GRID = (40, 24)
_CLOSE_LOOK_WIDTH = 160
_CELLS = (24, 16)
_PLAIN_SCENE = 1.35  # far pixels differ by so many times more than near ones
_MEDIAN_TO_STANDARD_DEVIATION = 1.5
_SIDE_MARGIN = 0.1  # for a scale of temperatures
_OBJECT_IN_SPREADS = 7
_TALLER_THAN_TEXT = np.ones((7, 2), np.uint8)
_DARK = 32  # below it, 8 bits hold too little of a scene to tell it from noise
_INK = 40  # levels by which writing stands out, at least
_AROUND_INK = np.ones((11, 11), np.uint8)  # JPEG smears a colour over its block of 16 px
_TO_NEXT_LETTER = np.ones((1, 5), np.uint8)
_LEAST_WORD_SHAPE = 4  # width to height
_MOST_INK_IN_WORDS = 0.55
_MOST_LIKENESS = 0.25  # the correlation of neighbouring cells
_MOST_KEPT_VARIANCE = 0.2  # foliage and cobbles keep 0.3 or more, and noise mostly under 0.1


def shows_nothing(values: Pixels) -> bool:
    """Of one channel, or of colours. Even a plain wall is warmer or brighter on one side."""
    height, width = values.shape[:2]
    top, side = int(OVERLAY_MARGIN * height), int(_SIDE_MARGIN * width)
    is_picture = values.dtype == np.uint8
    if is_picture:
        values = values[top : height - top, side : width - side]
    rounding = 0 if values.dtype == np.float32 else 1
    grid = cv2.resize(values, _GRID, interpolation=cv2.INTER_NEAREST)
    if is_picture and cv2.mean(grid)[0] < _DARK:
        return bool(grid.max() - grid.min() <= rounding and np.ptp(values) <= 2 * rounding)
    if _is_plainly_a_scene(grid, rounding):
        return False

    step = max(1, round(width / _CLOSE_LOOK_WIDTH))
    small = np.ascontiguousarray(values[::step, ::step])
    small = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    deviations = small - np.float32(np.median(small))
    spread = _MEDIAN_TO_STANDARD_DEVIATION * float(np.median(np.abs(deviations)))
    limit = _OBJECT_IN_SPREADS * spread + 2 * rounding
    if is_picture:
        deviations[_writing(deviations, max(limit, _INK))] = 0
    # The median leaves out dead pixels.
    if (np.abs(cv2.medianBlur(deviations, 3)[1:-1, 1:-1]) > limit).any():
        return False
    return spread == 0 or _is_noise(np.where(np.abs(deviations) > limit, 0, deviations))


def _is_plainly_a_scene(grid: Pixels, rounding: int) -> bool:
    """In a scene, far pixels differ more than near ones. This settles nearly every frame."""
    rows, columns = len(grid) // 2, grid.shape[1] // 2
    first, last = grid[:rows, :columns], grid[rows:, columns:]
    near = cv2.norm(first, grid[1 : rows + 1, 1 : columns + 1], cv2.NORM_L1)
    near += cv2.norm(last, grid[rows - 1 : -1, columns - 1 : -1], cv2.NORM_L1)
    return 2 * cv2.norm(first, last, cv2.NORM_L1) > _PLAIN_SCENE * near + rounding * grid.size / 2


def _writing(deviations: Pixels, limit: float) -> Pixels:
    """Where letters and lines are, with the blur around them. They are thin, unlike a person."""
    ink = (np.abs(deviations) > limit).view(np.uint8)
    words = _words(ink)
    rest = ink & ~words
    solid = cv2.medianBlur(rest, 3)
    if 2 * solid.sum() > rest.sum() or cv2.erode(solid, _TALLER_THAN_TEXT, borderValue=0).any():
        return np.zeros_like(ink, bool)
    return cv2.dilate(ink, _AROUND_INK) > 0


def _words(ink: Pixels) -> Pixels:
    """Bold letters look solid, but they stand in long rows with gaps between their strokes."""
    words = np.zeros_like(ink)
    rows, _ = cv2.findContours(
        cv2.dilate(ink, _TO_NEXT_LETTER), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    for x, y, width, height in map(cv2.boundingRect, rows):
        row = np.s_[y : y + height, x : x + width]
        is_long = width > _LEAST_WORD_SHAPE * max(height, _TO_NEXT_LETTER.size)
        if is_long and height < OVERLAY_MARGIN * len(ink) and ink[row].mean() < _MOST_INK_IN_WORDS:
            words[row] = 1
    return words


def _is_noise(deviations: Pixels) -> bool:
    """Noise averages out within a cell, and says nothing of the next one."""
    cells: Pixels = cv2.resize(deviations, _CELLS, interpolation=cv2.INTER_AREA)
    cells -= cells.mean()
    # Cells on a diagonal share neither a row's noise nor a column's.
    alike = max(np.vdot(cells[1:, 1:], cells[:-1, :-1]), np.vdot(cells[1:, :-1], cells[:-1, 1:]))
    averages_out = cells.var() < _MOST_KEPT_VARIANCE * deviations.var()
    return bool(averages_out and alike < _MOST_LIKENESS * np.vdot(cells, cells))
