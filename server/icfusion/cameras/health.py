"""Whether a camera's sensors still give new pictures."""

from typing import NamedTuple

import numpy as np

from icfusion.frames.measure import Status
from icfusion.frames.names import Sensor
from icfusion.frames.summary import Fingerprint, Summary

_MOVED_LEVELS = 12
_MOVED_CELLS = 3
# A 9 Hz thermal core beside a 30 Hz camera repeats each frame up to three times, for 0.11 s.
_FROZEN_REPEATS = 4
_FROZEN_AFTER_S = 0.2
_NEW_SCENE_SHARE = 0.25


class _Picture(NamedTuple):
    """A sensor's newest picture, and for how long it has been sent."""

    checksum: int
    since: float
    other_then: Fingerprint
    """What the other sensor saw when this picture first came."""
    repeats: int = 0
    frozen: bool = False


class Health(NamedTuple):
    """Immutable, so that a retried or late frame can be judged and then leave no trace."""

    pictures: dict[Sensor, _Picture]
    statuses: dict[Sensor, Status]

    @property
    def nothing_is_new(self) -> bool:
        return all(picture.repeats for picture in self.pictures.values())

    def after(self, summary: Summary, time: float) -> Health:
        seen, statuses, pictures = summary.fingerprints, dict(summary.statuses), self.pictures
        if len(seen) == 2:
            pictures = {
                "rgb": _after(pictures.get("rgb"), seen["rgb"], seen["ir"], time),
                "ir": _after(pictures.get("ir"), seen["ir"], seen["rgb"], time),
            }
            statuses |= {sensor: "frozen" for sensor, each in pictures.items() if each.frozen}
        return Health(pictures, statuses)


def _after(last: _Picture | None, own: Fingerprint, other: Fingerprint, time: float) -> _Picture:
    """A sensor is frozen when it repeats itself while the other one sees the scene move on."""
    if last is None or last.checksum != own.checksum:
        return _Picture(own.checksum, time, other)
    frozen, repeats = last.frozen, last.repeats + 1
    if not frozen and other.checksum != last.other_then.checksum:
        change = other.pixels().astype(np.int16) - last.other_then.pixels()
        moved = np.abs(change - np.median(change)) > _MOVED_LEVELS  # exposure is no movement
        stale = repeats >= _FROZEN_REPEATS or time - last.since >= _FROZEN_AFTER_S
        frozen = bool(moved.sum() >= _MOVED_CELLS if stale else moved.mean() > _NEW_SCENE_SHARE)
    return last._replace(repeats=repeats, frozen=frozen)
