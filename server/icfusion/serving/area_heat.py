"""The hottest pixel in the area of each heat rule. It is pixel work, so a worker does it."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.cameras.camera import Camera
from icfusion.cameras.outlines import Points
from icfusion.frames.geometry import map_points, scaling
from icfusion.serving.views import Layout

_SUBPIXEL_BITS = 4
_FAR_PIXELS = 1e5  # a corner beyond the horizon is cut off here, to fit in 32 bits


def area_heat(camera: Camera, layout: Layout) -> tuple[list[tuple[str, float]], list[str]]:
    """Degrees Celsius by rule, and a warning for whatever keeps a rule from working."""
    rgb, ir, temperatures = layout.alignment.rgb, layout.alignment.ir, layout.temperatures
    if not camera.heat or ir is None or layout.statuses["ir"] != "ok":
        return [], []
    if temperatures is None:
        return [], ["ir holds no temperatures, so heat rules do nothing. Give the camera's `unit`"]

    onto_grid, shape = temperatures.grid
    rgb_size = rgb.size if rgb else camera.rgb_size or (ir.size if camera.rgb_source else None)
    onto_ir = np.linalg.inv(camera.ir_onto_rgb(rgb_size, ir.size))
    matrix = onto_grid @ scaling((1, 1), ir.size) @ onto_ir
    masks = tuple(mask.points for mask in camera.masks.values() if mask.classes is None)
    peaks, warnings = [], []
    for name, rule in camera.heat.items():
        if rule.classes is None:
            chosen, x1, y1 = _pixels(rule.points, masks, matrix.tobytes(), shape)
            if not chosen.size:
                warnings.append(f"heat.{name} is masked, or lies where thermal does not see")
                continue
            celsius, warning = temperatures.peak_among(chosen, x1, y1)
            peaks.append((name, celsius))
            if warning and celsius > rule.above_celsius:
                warnings.append(warning)
    return peaks, warnings


@lru_cache(maxsize=128)
def _pixels(
    area: Points, masks: tuple[Points, ...], matrix: bytes, shape: tuple[int, int]
) -> tuple[NDArray[np.bool_], int, int]:
    """Those of the area that no mask covers, and their first column and row."""
    canvas = np.zeros(shape, np.uint8)
    for corners, paint in ((area, 1), *((mask, 0) for mask in masks)):
        # OpenCV counts from the middle of the first pixel, and we from its edge.
        mapped = map_points(np.array(corners, float), np.frombuffer(matrix).reshape(3, 3)) - 0.5
        fine = mapped.clip(-_FAR_PIXELS, _FAR_PIXELS) * 2**_SUBPIXEL_BITS
        cv2.fillPoly(canvas, [fine.round().astype(np.int32)], (paint,), shift=_SUBPIXEL_BITS)
    x1, y1, width, height = cv2.boundingRect(canvas)
    return canvas[y1 : y1 + height, x1 : x1 + width].astype(bool), x1, y1
