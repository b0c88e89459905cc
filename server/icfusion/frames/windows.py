"""Where a pair's close views lie: parts of the scene, each shown to the network on its own."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Size
from icfusion.frames.profile import Detail
from icfusion.frames.spec import InputSpec

Window = tuple[float, float, float, float]
"""x1, y1, x2, y2 as fractions of the whole view"""

WHOLE: Window = (0.0, 0.0, 1.0, 1.0)
MOST_CLOSE_VIEWS = 24
MOST_AIMED_VIEWS = 2

_OVERLAP = 0.18  # of a view's side. What is larger than that, the whole view sees well enough
_MOST_SHRINK = 1.2  # a view may hold so many of the frame's pixels to each of its own
_SHRINK_STEP = 1.05
_MOST_DISTORTION = 2.5  # so that an upright 9:16 frame, which has 2.4 at 4:3, stays one pass
_LEAST_AIMED_ZOOM = 2.0  # frames that allow less gain too little to pay for a second view
_FAR_UNDER_PIXELS = 32  # of the whole view's height: such an object gains by a close view


def covering(size: Size, spec: InputSpec, detail: Detail) -> list[Window]:
    """Overlapping windows over a scene of `size` pixels; none where the whole view is enough."""
    across, down = size[0] / spec.width, size[1] / spec.height
    if detail == "full":
        shrink = _MOST_SHRINK
    elif is_distorted(across, down):
        shrink = _MOST_SHRINK * max(1, min(across, down))  # one row, as high as the frame
    else:
        return []
    while math.prod(counts := [_count(s / shrink) for s in (across, down)]) > MOST_CLOSE_VIEWS:
        shrink *= _SHRINK_STEP
    if counts == [1, 1]:
        return []
    # The views then zoom in as far as their number allows, and alike on both axes.
    shrink = max(side / _span(count) for side, count in zip((across, down), counts, strict=True))
    width, height = min(1, shrink / across), min(1, shrink / down)
    lefts, tops = np.linspace(0, 1 - width, counts[0]), np.linspace(0, 1 - height, counts[1])
    return [(x, y, x + width, y + height) for y, x in product(tops.tolist(), lefts.tolist())]


def aimed_at(spots: NDArray[np.float64], size: Size, spec: InputSpec) -> list[Window]:
    """Windows as close as those of `full`, on far `spots`: (n, 4) fractions, weightiest first."""
    widths, heights = (spots[:, 2:] - spots[:, :2]).T
    is_in_view = (widths > 0) & (heights > 0)  # what a crop cuts off comes clipped to its edge
    far = spots[is_in_view & (heights * spec.height < _FAR_UNDER_PIXELS)]
    grid = covering(size, spec, "full")
    if not len(far) or max(zoom_of(grid)) < _LEAST_AIMED_ZOOM:
        return []
    extent = np.subtract(grid[0][2:], grid[0][:2])
    reach = extent * (1 - _OVERLAP)
    groups: list[NDArray[np.float64]] = []
    for spot in far:
        for group in groups:
            low, high = np.minimum(group[:2], spot[:2]), np.maximum(group[2:], spot[2:])
            if (high - low <= reach).all():
                group[:] = *low, *high
                break
        else:
            groups += [spot.copy()] if len(groups) < MOST_AIMED_VIEWS else []
    starts = [((group[:2] + group[2:] - extent) / 2).clip(0, 1 - extent) for group in groups]
    return [(x, y, x + extent[0], y + extent[1]) for x, y in starts]


def is_distorted(across: float, down: float) -> bool:
    """Whether the whole view, if it is shrunk by these factors, shows objects badly."""
    return max(across / down, down / across) > _MOST_DISTORTION


def zoom_of(windows: Sequence[Window]) -> tuple[float, float]:
    """How many times wider and higher than a close view the whole one is."""
    x1, y1, x2, y2 = windows[0] if windows else WHOLE
    return 1 / (x2 - x1), 1 / (y2 - y1)


def _span(count: int) -> float:
    """The length that so many overlapping views cover in a row, where one view's side is 1."""
    return count - (count - 1) * _OVERLAP


def _count(span: float) -> int:
    """How many overlapping views it takes to cover that length."""
    return max(1, math.ceil((span - _OVERLAP) / (1 - _OVERLAP) - 1e-9))
