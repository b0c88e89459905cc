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
class _Spell:
    celsius: float
    turning_since: float | None = None
    """Since when the readings have said the opposite of what was last told."""
    told: bool = False


class HeatState(RuleState[Heat]):
    def __init__(self, name: str, rule: Heat, context: RuleContext) -> None:
        super().__init__(name, rule, context)
        self._area = Area(in_widths(rule.points, context.aspect))
        self._spells: dict[Track | None, _Spell] = {}
        """None stands for the area itself."""

    @property
    def is_hot(self) -> bool:
        """Whether any `hot` still waits for its `cool`."""
        return any(spell.told for spell in self._spells.values())

    def follow(self, time: float, sighted: Iterable[Track], findings: Findings) -> list[ZoneEvent]:
        if self.rule.classes is None:
            return self._read(None, dict(findings.area_celsius).get(self.name, math.nan), time)
        events = []
        for track in sighted:  # a parked car may burn, so these need not have moved
            inside = self._area.contains(track.path[-1])
            if track in self._spells or (inside and self.concerns(track)):
                celsius = float(findings.detections[track.seen.row, PEAK_CELSIUS])
                events += self._read(track, celsius, time, inside)
        return events

    def end(self, tracks: Iterable[Track | None], reason: LeaveReason | None) -> list[ZoneEvent]:
        return [
            self.event("cool", track, celsius=spell.celsius, reason=reason)
            for track in tracks
            if (spell := self._spells.pop(track, None)) and spell.told
        ]

    def _read(
        self, track: Track | None, celsius: float, time: float, inside: bool = True
    ) -> list[ZoneEvent]:
        """NaN is no reading: it raises nothing, and clears nothing."""
        limit, spell = self.rule.above_celsius, self._spells.get(track) or _Spell(celsius)
        if spell.told:
            turning = celsius <= limit - _DEGREES_TO_COOL or not inside
            wait = _SECONDS_TO_COOL
        else:
            turning, wait = celsius > limit and inside, self.rule.for_s
        if not math.isnan(celsius):
            spell.celsius = celsius
        if not turning:
            spell.turning_since = None
            return [] if spell.told else self.end([track], None)

        self._spells[track] = spell
        if spell.turning_since is None or spell.turning_since > time:
            spell.turning_since = time
        if time - spell.turning_since < wait:
            return []
        if spell.told:
            return self.end([track], None if inside else "left")
        if not self.try_to_raise(time):
            return []
        spell.told, spell.turning_since = True, None
        return [self.event("hot", track, celsius=celsius)]
