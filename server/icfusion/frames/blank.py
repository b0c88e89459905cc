"""Whether a frame shows a scene, or only noise and what its camera writes on it."""

import cv2
import numpy as np

from icfusion.frames.decode import Pixels

OVERLAY_MARGIN = 1 / 6
"""Cameras write clocks and names within this share of the top and the bottom."""

_GRID = (40, 24)
_CLOSE_LOOK = (160, 120)
_PLAIN_SCENE = 1.35
"""How much more far pixels must differ than near ones, for a glance to be enough."""
_MOST_LIKENESS = 0.2
_OBJECT_IN_SPREADS = 7
_LAG = 2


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
    return _is_featureless(middle if values.dtype == np.uint8 else values, rounding)


def _is_featureless(values: Pixels, rounding: int) -> bool:
    step = max(1, values.shape[1] // _CLOSE_LOOK[0])
    small = np.ascontiguousarray(values[::step, ::step])
    small = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    # This wipes out dead pixels, and in a picture also lines and letters.
    small = cv2.medianBlur(small, 5 if small.dtype == np.uint8 else 3).astype(np.float32)
    small -= np.median(small)
    small = small[2:-2, 2:-2]  # the filter does less at the edges
    spread = 1.5 * float(np.median(np.abs(small)))
    if np.abs(small).max() > _OBJECT_IN_SPREADS * spread + 2 * rounding:
        return False
    if np.ptp(small) <= rounding:
        return True
    # Cells on a diagonal share neither a row's noise nor a column's.
    cells = cv2.resize(small, _GRID, interpolation=cv2.INTER_AREA)
    cells -= cells.mean()
    alike = np.vdot(cells[_LAG:, _LAG:], cells[:-_LAG, :-_LAG])
    return bool(alike <= _MOST_LIKENESS * np.vdot(cells, cells))
