"""Whether a camera's sensors still give new pictures.

A repeat alone says nothing, since codecs repeat a still scene exactly. Nor does movement in the
other sensor, since thermal sees no lights, shadows or smoke. A sensor is frozen when it repeats
itself although its picture must have changed.
"""

from typing import NamedTuple

import numpy as np

from icfusion.cameras import movement
from icfusion.cameras.movement import Detections
from icfusion.findings import Findings
from icfusion.frames.measure import Status
from icfusion.frames.names import Sensor
from icfusion.frames.summary import Box, Fingerprint, Summary

# A 9 Hz thermal core beside a 30 Hz camera repeats each frame up to three times, for 0.11 s.
_STALE_REPEATS, _STALE_AFTER_S = 4, 0.2
_INTERRUPTED_WITHIN_S = 1.0
_NOISE_STOPPED_AFTER_S = 3.0
_REPORTED_AFTER_S = 30.0
_KEYFRAMES_IGNORED_FOR_S = 60.0
_REMEMBERED_PICTURES = 4
# One person in a new place may be the network's mistake, but a walker soon reaches another.
_NEWCOMERS, _NEWCOMERS_APART_S = 3, 2.0
_MAYBE_FROZEN = "so it may be frozen"
_OTHER: dict[Sensor, Sensor] = {"rgb": "ir", "ir": "rgb"}


class _Picture(NamedTuple):
    """A sensor's newest picture, and what has happened since it first came."""

    own: Fingerprint
    since: float
    run: tuple[bytes, ...]
    """Its samples, after those of the pictures that led to it without a pause."""
    other: Fingerprint | None
    """What the other sensor saw then."""
    repeats: int = 0
    age: float = 0.0
    frozen_at: float | None = None
    objects: Detections | None = None
    """What has been found since its scene last changed visibly."""
    newcomers: tuple[float, ...] = ()
    """When people came to new places, lately."""

    @property
    def is_stale(self) -> bool:
        return self.repeats >= _STALE_REPEATS or self.age >= _STALE_AFTER_S

    def has_lasted(self, seconds: float) -> bool:
        """Over several pairs, so that a late retry does not count."""
        return self.age >= seconds and self.repeats >= _STALE_REPEATS


class Health(NamedTuple):
    """Immutable, so that a retried or late frame can be judged and then leave no trace."""

    pictures: dict[Sensor, _Picture]
    statuses: dict[Sensor, Status]
    warnings: tuple[str, ...] = ()
    watched: Box = (0, 0, 0, 0)
    """As in `Summary`."""

    @property
    def nothing_is_new(self) -> bool:
        seen = (sensor for sensor, status in self.statuses.items() if status in ("ok", "frozen"))
        return all(self.pictures[sensor].repeats for sensor in seen)

    @property
    def is_in_doubt(self) -> bool:
        """A sensor's noise has stopped, which only a frozen one's does."""
        pictures = self.pictures.values()
        return any(
            each.repeats and each.frozen_at is None and _was_noisy(each) for each in pictures
        )

    def after(self, summary: Summary, time: float, *, skipped_pairs: bool = False) -> Health:
        """`skipped_pairs` says that others came since the last one, and were not measured."""
        seen, statuses, pictures = summary.fingerprints, dict(summary.statuses), dict(self.pictures)
        warnings: tuple[str, ...] = ()
        for sensor, own in seen.items():
            last, other = pictures.get(sensor), seen.get(_OTHER[sensor])
            picture = _after(last, own, other, time, skipped_pairs)
            pictures[sensor] = picture
            if picture.frozen_at is not None:
                statuses[sensor] = "frozen"
            elif picture.has_lasted(_REPORTED_AFTER_S):
                warnings += (f"{sensor} has not changed for {picture.age:.0f} s, {_MAYBE_FROZEN}",)
        return Health(pictures, statuses, warnings, summary.watched)

    def after_objects(self, findings: Findings, time: float) -> Health:
        """Both sensors would see a person come to a place where there was none."""
        health = self
        if findings.statuses["rgb"] == findings.statuses["ir"] == "ok":
            for sensor, picture in self.pictures.items():
                if time < picture.since or not (picture.objects is None or picture.is_stale):
                    continue
                # In the dark, RGB would not see it.
                if sensor == "ir" or movement.is_lit(picture.own):
                    picture = _after_objects(picture, findings, self.watched, time)
                    health = health._replace(pictures=health.pictures | {sensor: picture})
        return health


def repeat_warning(findings: Findings) -> str | None:
    return next((each for each in findings.warnings if each.endswith(_MAYBE_FROZEN)), None)


def _after(
    last: _Picture | None,
    own: Fingerprint,
    other: Fingerprint | None,
    time: float,
    skipped_pairs: bool,
) -> _Picture:
    if last is None:
        return _Picture(own, time, (own.samples,), other)
    if last.own.checksum != own.checksum:
        run = _run_after(last, own, skipped_pairs)
        if own.is_raw or movement.differs(last.own, own):
            return _Picture(own, time, run, other)
        # An encoder behind a frozen sensor draws the same picture anew, at each keyframe.
        own = own._replace(thumbnail=last.own.thumbnail)
        if last.frozen_at is None:
            return _Picture(own, time, run, other, objects=last.objects, newcomers=last.newcomers)
        if abs(time - last.frozen_at) < _KEYFRAMES_IGNORED_FOR_S and not _was_noisy(last):
            return last._replace(own=own)
        return _Picture(own, time, run, other)

    picture = last._replace(repeats=last.repeats + 1, age=time - last.since)
    if picture.frozen_at is None and _must_have_changed(picture, other):
        return picture._replace(frozen_at=time)
    # One stream may lag behind the other, so movement counts only from a little later.
    is_early = picture.repeats == 1 or not picture.is_stale
    if picture.other is None or (is_early and not own.is_raw):
        return picture._replace(other=other)
    return picture


def _run_after(last: _Picture, own: Fingerprint, skipped_pairs: bool) -> tuple[bytes, ...]:
    if last.is_stale:
        return (own.samples,)
    if skipped_pairs and not own.is_raw:
        # Those may have been repeats, and a codec's keyframes alone would pass for noise.
        return last.run if _was_noisy(last) else (own.samples,)
    return (*last.run[1 - _REMEMBERED_PICTURES :], own.samples)


def _must_have_changed(picture: _Picture, other: Fingerprint | None) -> bool:
    if picture.has_lasted(_NOISE_STOPPED_AFTER_S) and _was_noisy(picture):
        return True
    if other is None or picture.other is None or other.checksum == picture.other.checksum:
        return False
    if movement.is_another_scene(picture.other, other):
        return True
    if not picture.is_stale:
        return False
    if picture.own.is_raw:
        return movement.moved(picture.other, other)
    # It stopped in the midst of a movement, which goes on in the other sensor's view.
    is_soon = picture.age <= _INTERRUPTED_WITHIN_S or picture.repeats == 2
    if picture.repeats > 1 and len(picture.run) > 2 and (is_soon or _was_noisy(picture)):
        return movement.moved_mostly(picture.other, other, movement.restless(picture.run))
    return False


def _was_noisy(picture: _Picture) -> bool:
    """Noise never stops by itself."""
    if len(picture.run) < _REMEMBERED_PICTURES:
        return False
    return picture.own.is_raw or movement.is_noise(picture.run)


def _after_objects(picture: _Picture, findings: Findings, watched: Box, time: float) -> _Picture:
    if picture.objects is None:
        return picture._replace(objects=findings.detections)
    new = movement.newcomers(picture.objects, findings, watched)
    if not len(new):
        return picture
    times = picture.newcomers
    times = (*times, time) if times and time - times[-1] <= _NEWCOMERS_APART_S else (time,)
    frozen_at = time if len(times) >= _NEWCOMERS else picture.frozen_at
    objects = np.vstack([picture.objects, new])
    return picture._replace(objects=objects, newcomers=times, frozen_at=frozen_at)
