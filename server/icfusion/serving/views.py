"""The views of a pair that go to the engine, and what it takes to read their answers."""

from typing import NamedTuple

from icfusion.cameras.state import Decision
from icfusion.frames import InputSpec, Profile
from icfusion.frames.alignment import Alignment
from icfusion.frames.drift import Offset, find_drift, without_drift
from icfusion.frames.measure import Measurement, Status
from icfusion.frames.names import Sensor
from icfusion.frames.render import View, render, sensor_warnings
from icfusion.frames.temperature import Temperatures


class Layout(NamedTuple):
    alignment: Alignment
    statuses: dict[Sensor, Status]
    temperatures: Temperatures | None
    warnings: tuple[str, ...]
    drift: Offset | None
    """What was taken out of the last view."""
    checked_drift: bool
    """If so, and there is a `drift`, the first view is without that correction, to compare."""


def render_views(
    measured: Measurement, decision: Decision, spec: InputSpec, profile: Profile
) -> tuple[list[View], Layout]:
    statuses = decision.statuses
    view = render(measured, spec, profile, statuses, decision.levels)
    views, drift, checked = [view], None, False
    if spec.realign and profile.realign and statuses["rgb"] == statuses["ir"] == "ok":
        checked = decision.check_drift
        drift = find_drift(*view) if checked else decision.drift
    if drift:
        moved = View(view.rgb, without_drift(view.ir, drift))
        views = [view, moved] if checked else [moved]
    temperatures = measured.ir.temperatures if measured.ir else None
    warnings = sensor_warnings(statuses) + measured.warnings
    return views, Layout(measured.alignment, statuses, temperatures, warnings, drift, checked)
