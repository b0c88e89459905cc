"""The views of a pair that go to the engine, and what it takes to read their answers."""

from typing import NamedTuple

from icfusion.cameras.state import Decision
from icfusion.errors import InputError
from icfusion.frames import InputSpec, Profile
from icfusion.frames.alignment import Alignment
from icfusion.frames.drift import Offset, Suspicion, find_drift, without_drift
from icfusion.frames.measure import Measurement, Status
from icfusion.frames.names import Sensor
from icfusion.frames.render import View, close_views, render, sensor_warnings
from icfusion.frames.temperature import Temperatures
from icfusion.frames.windows import Window


class UnusablePairError(InputError):
    """The frames were read, but their sensors' `statuses` leave nothing to detect on."""

    def __init__(self, field: str, cause: str, statuses: dict[Sensor, Status]) -> None:
        super().__init__(field, cause)
        self.args, self.statuses = (field, cause, statuses), statuses


class Layout(NamedTuple):
    alignment: Alignment
    windows: list[Window]
    """The whole view is followed by a close one for each of these."""
    statuses: dict[Sensor, Status]
    temperatures: Temperatures | None
    warnings: tuple[str, ...]
    drift: Offset | None
    """What was taken out of the last views, if its camera holds an offset."""
    checked_drift: bool
    suspicion: Suspicion | None
    """If there is one, all views come twice: of the pair as it came, and without that offset."""
    follows_check: bool
    """Whether the check decides this pair's answer, and not what its camera has learnt."""


def render_views(
    measured: Measurement, decision: Decision, spec: InputSpec, profile: Profile
) -> tuple[list[View], Layout]:
    statuses = decision.statuses
    try:
        view = render(measured, spec, profile, statuses, decision.levels)
    except InputError as error:
        raise UnusablePairError(error.field, error.cause, statuses) from None
    realigns = spec.realign and profile.realign and statuses["rgb"] == statuses["ir"] == "ok"
    checked = realigns and decision.check_drift
    suspicion = find_drift(*view) if checked else None
    drift = decision.drift if realigns else None
    views = []
    for offset in (None, suspicion.offset) if suspicion else (drift,):
        views.append(View(view.rgb, without_drift(view.ir, offset)) if offset else view)
        views += close_views(measured, spec, profile, statuses, decision.levels, offset)
    if suspicion:
        drift = drift and suspicion.offset
    temperatures = measured.ir.temperatures if measured.ir else None
    warnings = sensor_warnings(statuses) + measured.warnings + decision.warnings
    return views, Layout(
        measured.alignment, measured.windows, statuses, temperatures, warnings,
        drift, checked, suspicion, not decision.knows_drift,
    )  # fmt: skip
