"""Reviews as frames with boxes to learn from."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icfusion.cameras.schedule import is_a_date
from icfusion.errors import InputError
from icfusion.events.review_store import ReviewStore
from icfusion.frames import Profile, prepare
from icfusion.options import unix_seconds
from icfusion.reviews import Review, ReviewedFrames
from icfusion.runtime.description import Description
from icfusion.runtime.loading import LoadedModel
from icfusion_model.data.dataset import Dataset, Example
from icfusion_model.evaluation import find_all, with_profile
from icfusion_model.metrics import Found, overlaps
from icfusion_model.teaching import DOUBTFUL_SHARE

log = logging.getLogger(__name__)

_SAME_OBJECT_IOU = 0.3


class Moment(NamedTuple):
    camera: str
    time: float
    """Unix seconds."""


@dataclass(frozen=True)
class Lesson:
    moment: Moment
    example: Example
    """Its objects are the boxes marked right, and its crowds those that nobody checked."""
    false_corners: NDArray[np.float32]
    """(n, 4), of the boxes marked false"""
    false_classes: NDArray[np.int64]
    """(n,)"""
    profile: Profile


def read_lessons(store: ReviewStore, model: Description) -> list[Lesson]:
    """Of the reviews in which something was judged, oldest first."""
    lessons = []
    for listed in store.page().reviews:
        if any(mark.verdict for mark in listed.marks) and (found := store.find(listed.id)):
            try:
                lessons.append(lesson_of(*found, model))
            except InputError as error:
                log.warning("Review %d is left out: %s", listed.id, error)
    return sorted(lessons, key=lambda lesson: lesson.moment.time)


def lesson_of(review: Review, frames: ReviewedFrames, model: Description) -> Lesson:
    rgb, ir, profile = frames
    if profile.rgb_crop if rgb else profile.crop:
        raise InputError("camera", "its boxes are on a frame that its profile crops")
    alignment = prepare(rgb, ir, model.input, profile).alignment
    placement = alignment.rgb or alignment.ir
    assert placement is not None
    marks = [mark for mark in review.marks if mark.label in model.labels]
    corners = np.array([mark.corners for mark in marks], np.float32).reshape(-1, 4)
    classes = np.array([model.labels.index(mark.label) for mark in marks], np.int64)
    right, false, unchecked = (
        np.array([mark.verdict == verdict for mark in marks], bool)
        for verdict in ("right", "false", None)
    )
    crowds = list(zip(classes[unchecked].tolist(), corners[unchecked], strict=True))
    example = Example(
        str(review.id), rgb, ir, placement.size, corners[right], classes[right], crowds
    )
    captured = unix_seconds(review.captured_at or "0")
    time = captured if is_a_date(captured) else review.time.timestamp()
    return Lesson(Moment(review.camera, time), example, corners[false], classes[false], profile)


def with_doubts(lessons: Sequence[Lesson], model: LoadedModel) -> list[Lesson]:
    """What the model sees and no reviewer was shown, as in a mask, is unchecked too."""
    return list(map(_with_doubts, lessons, find_in(lessons, model, DOUBTFUL_SHARE), strict=True))


def _with_doubts(lesson: Lesson, found: Found) -> Lesson:
    example, corners = lesson.example, found.corners.astype(np.float32)
    unchecked = [box for _, box in example.crowds]
    shown = np.vstack([example.corners, lesson.false_corners, *unchecked])
    unseen = (overlaps(corners, shown) < _SAME_OBJECT_IOU).all(axis=1)
    unseen &= (corners[:, 2:] > corners[:, :2]).all(axis=1)
    doubts = zip(found.classes[unseen].tolist(), corners[unseen], strict=True)
    return replace(lesson, example=replace(example, crowds=[*example.crowds, *doubts]))


def find_in(lessons: Sequence[Lesson], model: LoadedModel, share: float = 1) -> list[Found]:
    """Objects of any class, down to this share of each camera's threshold."""
    found: dict[str, Found] = {}
    for dataset in as_datasets(lessons, model.description.labels):
        profile = dataset.profile.model_copy(update={"classes": None})
        least_score = share * threshold_of(profile, model)
        answers = find_all(with_profile(model, profile, least_score), dataset)
        found |= zip((example.name for example in dataset.examples), answers, strict=True)
    return [found[lesson.example.name] for lesson in lessons]


def threshold_of(profile: Profile, model: LoadedModel) -> float:
    return model.description.threshold if profile.threshold is None else profile.threshold


def as_datasets(lessons: Sequence[Lesson], labels: tuple[str, ...]) -> list[Dataset]:
    """One for each camera, profile and choice of sensors."""
    groups: dict[tuple[str, Profile, frozenset[str]], list[Example]] = defaultdict(list)
    for lesson in lessons:
        absent = frozenset(lesson.example.absent_sensors)
        groups[lesson.moment.camera, lesson.profile, absent].append(lesson.example)
    return [Dataset(labels, examples, profile) for (_, profile, _), examples in groups.items()]
