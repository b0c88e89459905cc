"""What all rules share: which tracks they are about, and when they may raise an alarm."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from icfusion.cameras.outlines import Area, Outline, Point, in_widths
from icfusion.cameras.rules import Mask, Rule
from icfusion.cameras.schedule import Schedule
from icfusion.cameras.track import Track
from icfusion.results import ZoneEvent

# How far a box may sway or jitter while its object stands on an outline.
_LEEWAY_SIZES = 0.35  # of the box
_LEAST_LEEWAY, _MOST_LEEWAY = 0.015, 0.04  # of the frame's width


class Masks:
    def __init__(self, masks: Sequence[Mask], aspect: float) -> None:
        self._areas = [(Area(in_widths(mask.points, aspect)), mask.classes) for mask in masks]

    def hide(self, point: Point, label: str) -> bool:
        for area, classes in self._areas:
            if area.contains(point) and (classes is None or label in classes):
                return True
        return False


class RuleContext(NamedTuple):
    """What a rule needs to know of its camera."""

    aspect: float
    """The frame's height over its width."""
    masks: Masks
    time_zone: str | None


class RuleState[R: Rule]:
    """What a rule remembers of its camera: at least, when it last raised an alarm."""

    def __init__(self, name: str, rule: R, context: RuleContext) -> None:
        self.name, self.rule, self._context = name, rule, context
        self._schedule = None
        if rule.schedule and context.time_zone:
            self._schedule = Schedule(rule.schedule, context.time_zone)
        self._raised_at = -math.inf

    def concerns(self, track: Track) -> bool:
        rule = self.rule
        return (
            (rule.classes is None or track.label in rule.classes)
            and track.best_score >= rule.min_score
            and rule.min_size[0] <= min(track.width, 1) <= rule.max_size[0]
            and rule.min_size[1] <= min(track.height / self._context.aspect, 1) <= rule.max_size[1]
        )

    def try_to_raise(self, time: float) -> bool:
        """False outside the schedule and during the cool-down, which True starts."""
        if 0 <= time - self._raised_at < self.rule.cooldown_s:
            return False
        if self._schedule and not self._schedule.covers(time):
            return False
        self._raised_at = time
        return True

    def crossings(self, outline: Outline, track: Track) -> Iterator[int]:
        """The ways in which the track's last steps crossed the outline, outside the masks."""
        for point, way in outline.crossings(track.path):
            if not self._context.masks.hide(point, track.label):
                yield way

    def event(self, kind: str, track: Track | None, **details: Any) -> ZoneEvent:
        about: dict[str, Any] = {"track_id": None, "label": None}
        if track:
            seen = track.seen
            about = {
                "track_id": track.id,
                "label": seen.label,
                "score": seen.score,
                "box": seen.box,
            }
        return ZoneEvent.model_validate({"type": kind, "zone": self.name} | about | details)


def clearance(outline: Outline, track: Track) -> float:
    """The track's distance from the outline, over the leeway: from 1 on, it is clear of it."""
    leeway = min(max(_LEEWAY_SIZES * track.size, _LEAST_LEEWAY), _MOST_LEEWAY)
    return outline.distance(track.path[-1]) / leeway
