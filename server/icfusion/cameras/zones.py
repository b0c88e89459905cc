"""Zones: who enters one, stays in it and leaves it."""

from collections.abc import Iterable
from dataclasses import dataclass

from icfusion.cameras.outlines import Area, in_widths
from icfusion.cameras.rule_state import RuleContext, RuleState, clearance
from icfusion.cameras.rules import Zone
from icfusion.cameras.track import Track
from icfusion.results import LeaveReason, ZoneEvent

# Leaving is harder than entering, so that someone who stands on the edge does so once.
_SECONDS_TO_LEAVE = 1.0
_FAR_OUTSIDE = 3.0  # the clearance at which a second sighting outside is enough
_STILL_SIGHTINGS = 2  # the sure ones that it takes to enter a zone with `count_still`


@dataclass(slots=True)
class _Stay:
    since: float
    outside_since: float | None = None
    told: bool = False
    dwelt: bool = False


class ZoneState(RuleState[Zone]):
    def __init__(self, name: str, rule: Zone, context: RuleContext) -> None:
        super().__init__(name, rule, context)
        self._area = Area(in_widths(rule.points, context.aspect))
        self.stays: dict[Track, _Stay] = {}

    def follow(self, time: float, sighted: Iterable[Track]) -> list[ZoneEvent]:
        events, area, stays = [], self._area, self.stays
        for track in sighted:
            if stay := stays.get(track):
                if area.contains(track.path[-1]) or (away := clearance(area, track)) < 1:
                    stay.outside_since = None
                    events += self._news(track, stay, time)
                elif stay.outside_since is None:
                    stay.outside_since = time
                elif away >= _FAR_OUTSIDE or time - stay.outside_since >= _SECONDS_TO_LEAVE:
                    events += self.end([track], "left")
            elif area.is_near(track.path) and self._has_entered(track):
                stay = stays[track] = _Stay(time)
                events += self._news(track, stay, time)
                if not area.contains(track.path[-1]) and clearance(area, track) >= 1:
                    stay.outside_since = time
        return events

    def end(self, tracks: Iterable[Track], reason: LeaveReason) -> list[ZoneEvent]:
        """One that was last seen outside has left, whatever became of it afterwards."""
        return [
            self.event("leave", track, reason=reason if stay.outside_since is None else "left")
            for track in tracks
            if (stay := self.stays.pop(track, None)) and stay.told
        ]

    def _has_entered(self, track: Track) -> bool:
        if track.moved:
            touches = self._area.contains(track.path[-1]) or any(self.crossings(self._area, track))
        else:
            counts = self.rule.count_still and track.sure_sightings >= _STILL_SIGHTINGS
            touches = counts and self._area.contains(track.path[-1])
        return touches and self.concerns(track)

    def _news(self, track: Track, stay: _Stay, time: float) -> list[ZoneEvent]:
        """Someone who came in while the rule was silent is told of when the silence ends."""
        events = []
        if not stay.told and self.try_to_raise(time):
            stay.told = True
            events.append(self.event("enter", track))
        dwell = self.rule.dwell_s
        if dwell and stay.told and not stay.dwelt and time - stay.since >= dwell:
            stay.dwelt = True
            events.append(self.event("dwell", track))
        return events
