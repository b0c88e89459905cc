"""The engine's answers for a pair's views, to one table of detections in the frames' pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icfusion.findings import BOX, CLASS, COLUMNS, IR_BOX, PEAK_CELSIUS, SCORE
from icfusion.frames.alignment import Placement
from icfusion.frames.drift import DriftCheck, confidence
from icfusion.frames.temperature import Temperatures
from icfusion.runtime.engine import Outputs
from icfusion.serving.objects import objects_in
from icfusion.serving.seams import joined
from icfusion.serving.views import Layout


class Merged(NamedTuple):
    detections: NDArray[np.float64]
    """(n, COLUMNS), best first"""
    drift_check: DriftCheck | None
    warnings: tuple[str, ...]


def merge(
    outputs: list[Outputs], layout: Layout, least_score: float, model_threshold: float
) -> Merged:
    """The drift check goes by `model_threshold`, so that a caller's threshold cannot sway it."""
    rgb, ir, drift = layout.alignment.rgb, layout.alignment.ir, layout.drift
    check, warnings = None, tuple[str, ...]()
    count = 1 + len(layout.windows)
    if layout.suspicion:
        offset = layout.suspicion.offset
        as_it_came, moved = (
            confidence(*whole, model_threshold, offset) for whole in outputs[::count]
        )
        check = DriftCheck(layout.suspicion, moved - as_it_came)
        drift = check.offset if layout.follows_check else drift
    elif layout.checked_drift:
        check = DriftCheck(None)
    if drift and rgb and ir:
        ir = ir.drifted(np.array(drift))
        x, y = drift * np.subtract(rgb.region[2:], rgb.region[:2])
        warning = f"ir lay ({x:.0f}, {y:.0f}) px off rgb and was moved. If this goes on, calibrate"
        warnings = (warning,)

    chosen = outputs[-count:] if drift else outputs[:count]
    if layout.windows:
        objects = joined(chosen, layout.windows, least_score)
    else:
        objects = objects_in(chosen[0], least_score)
    main = rgb or ir
    assert main is not None
    table = np.full((len(objects.scores), COLUMNS), np.nan)
    table[:, CLASS], table[:, SCORE] = objects.classes, objects.scores
    table[:, BOX] = main.boxes(objects.boxes).round(2)
    if ir and layout.statuses["ir"] == "ok":
        warnings += _add_thermal(table, objects.boxes, ir, layout.temperatures)
    return Merged(table, check, warnings)


def _add_thermal(
    table: NDArray[np.float64],
    in_view: NDArray[np.float32],
    placement: Placement,
    temperatures: Temperatures | None,
) -> tuple[str, ...]:
    """Returns warnings."""
    boxes = placement.boxes(in_view).round(2)
    if placement.homography is not None:  # thermal sees only a part of the view
        boxes[(boxes[:, 2:] <= boxes[:, :2]).any(axis=1)] = np.nan
    table[:, IR_BOX] = boxes
    if not temperatures:
        return ()
    seen = ~np.isnan(boxes[:, 0])
    peaks = [temperatures.peak(box) for box in boxes[seen].tolist()]
    table[seen, PEAK_CELSIUS] = [peak.celsius for peak in peaks]
    return tuple(dict.fromkeys(peak.warning for peak in peaks if peak.warning))
