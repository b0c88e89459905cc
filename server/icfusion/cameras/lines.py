"""Lines: who crosses one, which way, and how many have."""

from collections.abc import Iterable

from icfusion.cameras.outlines import Outline, in_widths
from icfusion.cameras.rule_state import RuleContext, RuleState, clearance
from icfusion.cameras.rules import Line
from icfusion.cameras.track import Track
from icfusion.results import LeaveReason, ZoneEvent

_FAR_BEYOND = 2.0  # the clearance at which a track is done with its last crossing


class LineState(RuleState[Line]):
    """A crossing counts at once. The way back counts only when the track is clear of the line,
    so someone who stands on it crosses once.
    """

    def __init__(self, name: str, rule: Line, context: RuleContext) -> None:
        super().__init__(name, rule, context)
        points = in_widths(rule.points, context.aspect)
        self._line, self._directions = Outline(points), rule.directions
        self.counts: dict[str, int] = dict.fromkeys(sorted(self._directions), 0)
        self._lingering: dict[Track, int] = {}
        """Those still near the line that they crossed, with the sum of their crossings since."""

    def follow(self, time: float, sighted: Iterable[Track]) -> list[ZoneEvent]:
        events, line, lingering = [], self._line, self._lingering
        for track in sighted:
            lingers = track in lingering
            if not (lingers or (track.moved and line.is_near(track.path))):
                continue
            way = lingering.pop(track, 0) + sum(self.crossings(line, track))
            if not (way or lingers):
                continue
            away = clearance(line, track)
            if way and (away >= 1 or not lingers):
                events += self._count(track, self._directions[way > 0], time)
                way = 0
            if away < _FAR_BEYOND:
                lingering[track] = way
        return events

    def end(self, tracks: Iterable[Track], reason: LeaveReason) -> list[ZoneEvent]:
        for track in tracks:
            self._lingering.pop(track, None)
        return []

    def _count(self, track: Track, direction: str, time: float) -> list[ZoneEvent]:
        if not self.concerns(track):
            return []
        self.counts[direction] += 1
        if self.rule.direction in (None, direction) and self.try_to_raise(time):
            return [self.event("cross", track, direction=direction)]
        return []
