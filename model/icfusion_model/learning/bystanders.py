"""Cameras at which nothing was marked false. They share the model, so it must keep their alarms."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from icfusion.alarms import Search
from icfusion.errors import InputError
from icfusion.events import database
from icfusion.frames import Profile
from icfusion.reviews import unchecked
from icfusion.runtime.description import Description
from icfusion.runtime.loading import LoadedModel
from icfusion_model.learning.comparison import mistakes
from icfusion_model.learning.lessons import Lesson, find_in, lesson_of

_ALARMS_EACH = 50
_MOST_LOST = 0.1
"""A share. Some alarms are false, or so near the threshold that any change tips them."""


def lost_alarms(
    history: Path, cameras: Mapping[str, Profile], old: LoadedModel, new: LoadedModel
) -> str | None:
    """Names a camera in whose newest alarms the new model finds clearly less than the old."""
    for name, profile in cameras.items():
        lessons = _as_if_right(history, name, profile, old.description)
        before, after = (_count_found(lessons, model) for model in (old, new))
        if after < (1 - _MOST_LOST) * before:
            return f"at {name}, it finds the objects of only {after} of the last {before} alarms"
    return None


def _count_found(lessons: Sequence[Lesson], model: LoadedModel) -> int:
    each = map(mistakes, lessons, find_in(lessons, model), strict=True)
    return sum(missed == 0 for _, missed in each)


def _as_if_right(history: Path, camera: str, profile: Profile, model: Description) -> list[Lesson]:
    asked = Search(camera=[camera], type=["enter", "cross"], limit=_ALARMS_EACH)
    lessons = []
    for alarm in database.search(history, asked).events:
        if pair := database.pair_of(history, alarm.id):
            review, frames = unchecked(alarm.id, camera, alarm.time, pair[2], profile)
            own = [mark for mark in review.marks if mark.track_id == alarm.track_id]
            review.marks = [mark.model_copy(update={"verdict": "right"}) for mark in own]
            with suppress(InputError):  # the frames do not fit the camera's profile as it is now
                lessons += [lesson_of(review, frames, model)] if own else []
    return lessons
