"""Heat rules: an area, or an object in it, that stays above a temperature."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from icfusion.cameras.outlines import Area, in_widths
from icfusion.cameras.rule_state import RuleContext, RuleState
from icfusion.cameras.rules import Heat
from icfusion.cameras.track import Track
from icfusion.findings import PEAK_CELSIUS, Findings
from icfusion.results import LeaveReason, ZoneEvent

# Cooling is harder than heating, so that what hovers at the limit is told of once.
_DEGREES_TO_COOL = 2.0
_SECONDS_TO_COOL = 2.0


@dataclass(slots=True)
class _HotPeriod:
    celsius: float
    turning_since: float | None = None
    """Since when the readings have said the opposite of what was last told."""
    told: bool = False


class HeatState(RuleState[Heat]):
    def __init__(self, name: str, rule: Heat, context: RuleContext) -> None:
        super().__init__(name, rule, context)
        self._area = Area(in_widths(rule.points, context.aspect))
        self._periods: dict[Track | None, _HotPeriod] = {}
        """None stands for the area itself."""

    @property
    def is_hot(self) -> bool:
        """Whether any `hot` still waits for its `cool`."""
        return any(period.told for period in self._periods.values())

    def follow(self, time: float, sighted: Iterable[Track], findings: Findings) -> list[ZoneEvent]:
        if self.rule.classes is None:
            return self._read(None, dict(findings.area_celsius).get(self.name, math.nan), time)
        events = []
        for track in sighted:  # a parked car may burn, so these need not have moved
            inside = self._area.contains(track.path[-1])
            if track in self._periods or (inside and self.concerns(track)):
                celsius = float(findings.detections[track.seen.row, PEAK_CELSIUS])
                events += self._read(track, celsius, time, inside)
        return events

    def end(self, tracks: Iterable[Track | None], reason: LeaveReason | None) -> list[ZoneEvent]:
        return [
            self.event("cool", track, celsius=period.celsius, reason=reason)
            for track in tracks
            if (period := self._periods.pop(track, None)) and period.told
        ]

    def _read(
        self, track: Track | None, celsius: float, time: float, inside: bool = True
    ) -> list[ZoneEvent]:
        """NaN is no reading: it raises nothing, and clears nothing."""
        limit, period = self.rule.above_celsius, self._periods.get(track) or _HotPeriod(celsius)
        if period.told:
            turning = celsius <= limit - _DEGREES_TO_COOL or not inside
            wait = _SECONDS_TO_COOL
        else:
            turning, wait = celsius > limit and inside, self.rule.for_s
        if not math.isnan(celsius):
            period.celsius = celsius
        if not turning:
            period.turning_since = None
            return [] if period.told else self.end([track], None)

        self._periods[track] = period
        if period.turning_since is None or period.turning_since > time:
            period.turning_since = time
        if time - period.turning_since < wait:
            return []
        if period.told:
            return self.end([track], None if inside else "left")
        if not self.try_to_raise(time):
            return []
        period.told, period.turning_since = True, None
        return [self.event("hot", track, celsius=celsius)]
