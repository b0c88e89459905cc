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

    def left_with(share: float) -> float:
        model = model_with(share)
        return sum(
            unlearnt(lesson, found, threshold_of(lesson.profile, model))
            for lesson, found in zip(lessons, find_in(lessons, model, DOUBTFUL_SHARE), strict=True)
        )

    least_left = left_with(1.0)
    return next((share for share in _SHARES if left_with(share) <= least_left), 1.0)


def unlearnt(lesson: Lesson, found: Found, threshold: float) -> float:
    """One for each right box that is missed, and the scores of the false ones.

    `found` has faint boxes too, so a false one counts until it is well below the threshold.
    """
    is_sure = found.scores >= threshold
    sure = Found(found.corners[is_sure], found.classes[is_sure], found.scores[is_sure])
    is_false = fitting(found, lesson.false_corners, lesson.false_classes).any(axis=1)
    return mistakes(lesson, sure).missed + float(found.scores[is_false].sum())
