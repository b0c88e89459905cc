"""Two models' mistakes on the held-out frames, at the thresholds that they would be served with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from icfusion_model.learning.lessons import Lesson
from icfusion_model.metrics import Found, overlaps

_MATCH_IOU = 0.5
_CHANCE = 0.05


class Mistakes(NamedTuple):
    false: int
    missed: int


def mistakes(lesson: Lesson, found: Found) -> Mistakes:
    """A box on something that nobody checked counts as neither right nor false."""
    example = lesson.example
    fits = fitting(found, example.corners, example.classes)  # (found, objects)
    crowd_corners = np.reshape([corners for _, corners in example.crowds], (-1, 4))
    crowd_classes = np.array([number for number, _ in example.crowds], np.int64)
    excused = fitting(found, crowd_corners, crowd_classes).any(axis=1)
    missed, false = np.ones(len(example.classes), bool), 0
    for fit, is_excused in zip(fits, excused, strict=True):
        if (fit * missed).any():
            missed[(fit * missed).argmax()] = False
        elif not is_excused:
            false += 1
    return Mistakes(false, int(missed.sum()))


def fitting(
    found: Found, corners: NDArray[np.floating], classes: NDArray[np.int64]
) -> NDArray[np.floating]:
    """The overlap of each found box with each given one, or 0 where they are not one object."""
    overlap = overlaps(found.corners, corners)
    return np.where((overlap >= _MATCH_IOU) & (found.classes[:, None] == classes), overlap, 0)


class Comparison:
    def __init__(self, lessons: Sequence[Lesson], old: Sequence[Found], new: Sequence[Found]):
        self._lessons = lessons
        # Each is (frames, the two kinds of mistake).
        self._old = np.array(list(map(mistakes, lessons, old, strict=True)))
        self._new = np.array(list(map(mistakes, lessons, new, strict=True)))

    def report(self) -> str:
        cameras = np.array([lesson.moment.camera for lesson in self._lessons])
        objects = np.array([len(lesson.example.classes) for lesson in self._lessons])
        lines = ["On the held-out frames, from the serving model to the new one:"]
        for camera in np.unique(cameras):
            own = cameras == camera
            old, new = Mistakes(*self._old[own].sum(0)), Mistakes(*self._new[own].sum(0))
            lines.append(
                f"  {camera}, {own.sum()} frames: false boxes {old.false} to {new.false}; "
                f"of {objects[own].sum()} objects, missed {old.missed} to {new.missed}"
            )
        return "\n".join(lines)

    def objection(self) -> str | None:
        """Why the new model is no better, if it is not."""
        old, new = Mistakes(*self._old.sum(0)), Mistakes(*self._new.sum(0))
        if new.missed > old.missed:
            return "it misses more of what was marked right"
        if sum(new) >= sum(old):
            return "it makes no fewer mistakes"
        gains = (self._old - self._new).sum(axis=1)
        better, worse = int((gains > 0).sum()), int((gains < 0).sum())
        if binomtest(better, better + worse, alternative="greater").pvalue > _CHANCE:
            return f"it wins in {better} frames and loses in {worse}, which could be chance"
        return None
