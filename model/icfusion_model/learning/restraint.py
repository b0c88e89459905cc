"""Keeping no more of a fine-tune than the reviews need, since it costs accuracy elsewhere."""

from collections.abc import Callable, Sequence

from icfusion.runtime.loading import LoadedModel
from icfusion_model.learning.comparison import fitting, mistakes
from icfusion_model.learning.lessons import Lesson, find_in, threshold_of
from icfusion_model.metrics import Found
from icfusion_model.teaching import DOUBTFUL_SHARE

_SHARES = 0.25, 0.5, 0.75


def least_share(lessons: Sequence[Lesson], model_with: Callable[[float], LoadedModel]) -> float:
    """Of the change in the weights: the least that learns these lessons as well as all of it."""

    def left_with(share: float) -> int:
        model = model_with(share)
        return sum(
            unlearnt(lesson, found, threshold_of(lesson.profile, model))
            for lesson, found in zip(lessons, find_in(lessons, model, DOUBTFUL_SHARE), strict=True)
        )

    fewest = left_with(1.0)
    return next((share for share in _SHARES if left_with(share) <= fewest), 1.0)


def unlearnt(lesson: Lesson, found: Found, threshold: float) -> int:
    """Right boxes that are missed, and false ones that are found even faintly, as a margin."""
    sure = Found(*(part[found.scores >= threshold] for part in found))
    lingering = fitting(found, lesson.false_corners, lesson.false_classes).any(axis=0)
    return mistakes(lesson, sure).missed + int(lingering.sum())
