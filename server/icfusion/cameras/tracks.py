"""Ids that stay with objects, by ByteTrack."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trackforge import BYTETRACK

from icfusion.results import Box

FAINT_SHARE = 0.5
"""Of the threshold. A detection this faint cannot start a track, but may keep one going."""

_LOST_AFTER_S = 2.0
_LOST_AFTER_PAIRS = 3
_OUTAGE_S = 10.0
# At a few frames a second a runner moves by more than their own width, and boxes must overlap.
_PADDING = 0.35
_SCALE = 1000
_SURE, _FAINT = 0.9, 0.3  # either side of ByteTrack's limit, whatever our threshold is


class Seen(NamedTuple):
    label: str
    box: Box
    """As fractions of the frame."""
    sure: bool


@dataclass
class _Track:
    id: int
    last_time: float
    missed: int = 0


class Tracks:
    """Each class is tracked apart, so a person does not take over the id of a car."""

    def __init__(self, fps: float) -> None:
        self._buffer = max(_LOST_AFTER_PAIRS, math.ceil(_LOST_AFTER_S * fps))
        self._outage_s = max(_OUTAGE_S, _LOST_AFTER_PAIRS / fps)
        self._trackers: dict[str, BYTETRACK] = {}
        self._tracks: dict[tuple[str, int], _Track] = {}
        self._ids = itertools.count(1)
        self._last_time = -math.inf

    @property
    def alive(self) -> set[int]:
        return {track.id for track in self._tracks.values()}

    def update(self, time: float, seen: Sequence[Seen]) -> dict[int, int]:
        """The ids of those that belong to a track, by their places in `seen`."""
        if time - self._last_time > self._outage_s:
            self._trackers, self._tracks = {}, {}
        self._last_time = time
        for label in {each.label for each in seen} - self._trackers.keys():
            self._trackers[label] = BYTETRACK(track_buffer=self._buffer)
        for track in self._tracks.values():
            track.missed += 1

        ids = {}
        for label, tracker in self._trackers.items():
            places = [place for place, each in enumerate(seen) if each.label == label]
            for number, _, _, _, row in tracker.update([_padded(seen[n]) for n in places]):
                if row is not None:
                    known = self._tracks.get((label, number))
                    ids[places[row]] = known.id if known else next(self._ids)
                    self._tracks[label, number] = _Track(ids[places[row]], time)
        self._tracks = {
            key: track
            for key, track in self._tracks.items()
            if track.missed <= _LOST_AFTER_PAIRS or time - track.last_time <= _LOST_AFTER_S
        }
        return ids


def _padded(seen: Seen) -> tuple[list[float], float, int]:
    x1, y1, x2, y2 = (side * _SCALE for side in seen.box)
    pad = _PADDING * max(x2 - x1, y2 - y1) + 1
    box = [x1 - pad, y1 - pad, x2 - x1 + 2 * pad, y2 - y1 + 2 * pad]
    return box, _SURE if seen.sure else _FAINT, 0
