"""Holding reviewed frames out of training, by time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from icfusion_model.learning.lessons import Lesson, Moment

_HELD_OUT_ONE_IN = 3
_FEWEST_FRAMES = 10
_FEWEST_OBJECTS = 5


class Split(NamedTuple):
    train: list[Lesson]
    held_out: list[Lesson]

    def shortage(self) -> str | None:
        """Why they are too few to learn from and to judge by, if they are."""
        for purpose, part in (("to learn from", self.train), ("to compare on", self.held_out)):
            if len(part) < _FEWEST_FRAMES:
                return f"{len(part)} are left {purpose}, and {_FEWEST_FRAMES} are needed"
            objects = sum(len(lesson.example.classes) for lesson in part)
            if objects < _FEWEST_OBJECTS:
                return (
                    f"those {purpose} have {objects} boxes marked right, and {_FEWEST_OBJECTS} are "
                    "needed, so that real objects are not lost"
                )
        return None


def by_time(lessons: Sequence[Lesson], learnt: Iterable[Moment], gap_s: float) -> Split:
    """No held-out frame is within `gap_s` of one of its camera that is, or was, trained on.

    `lessons` are oldest first. The newest third is held out: for each camera, and apart for the
    frames with and without a false box, so that a mistake found last night is on both sides.
    """
    was_learnt = _nearness_to(learnt, gap_s)
    kinds: dict[tuple[str, bool], list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        if not was_learnt(lesson.moment):
            kinds[lesson.moment.camera, len(lesson.false_corners) > 0].append(lesson)
    held_out = [
        lesson for kind in kinds.values() for lesson in kind[::-1][: len(kind) // _HELD_OUT_ONE_IN]
    ]
    is_near_held_out = _nearness_to((lesson.moment for lesson in held_out), gap_s)
    return Split([lesson for lesson in lessons if not is_near_held_out(lesson.moment)], held_out)


def _nearness_to(moments: Iterable[Moment], gap_s: float) -> Callable[[Moment], bool]:
    ordered = sorted(moments)

    def is_near(moment: Moment) -> bool:
        earliest, latest = (Moment(moment.camera, moment.time + way * gap_s) for way in (-1, 1))
        first = bisect_left(ordered, earliest)
        return first < len(ordered) and ordered[first] <= latest

    return is_near
