"""What is remembered of a named camera: its contrast, and whether its sensors still move."""

import threading
import time
import zlib
from collections import OrderedDict, deque
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from icfusion.frames.colour import sample
from icfusion.frames.decode import Picture, Pixels
from icfusion.frames.thermal import TELEMETRY_ROWS, Levels

MAX_CAMERAS = 1024

_FOLLOW = 0.1
_FORGET_AFTER_S = 10.0
_THUMBNAIL = (48, 36)
_MOVED_LEVELS = 12
_MOVED_CELLS = 3
# A 9 Hz thermal core beside a 30 Hz camera repeats each frame up to three times, for 0.11 s.
_FROZEN_REPEATS = 4
_FROZEN_AFTER_S = 0.2
_NEW_SCENE_SHARE = 0.25


class Stamp(NamedTuple):
    """What a client says of a frame."""

    frame_id: str | None = None
    captured_at: float | None = None
    """Seconds, on the camera's clock."""


class Glimpse(NamedTuple):
    """Enough of a frame to tell whether it is a repeat, and whether its scene moved."""

    checksum: int
    thumbnail: Picture

    @classmethod
    def of(cls, original: Pixels, picture: Picture) -> Glimpse:
        # A live sensor's noise changes some of these pixels even when nothing moves.
        # Telemetry counts on even when the picture is frozen.
        checksum = zlib.crc32(sample(original[TELEMETRY_ROWS:-TELEMETRY_ROWS], 20_000).tobytes())
        coarse = cv2.resize(picture, (4 * _THUMBNAIL[0], 4 * _THUMBNAIL[1]))
        if coarse.ndim == 3:
            coarse = cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY)
        return cls(checksum, cv2.resize(coarse, _THUMBNAIL, interpolation=cv2.INTER_AREA))


class _Repeat(NamedTuple):
    checksum: int
    since: float
    other_then: Picture
    """The other sensor's thumbnail when this frame first came."""
    repeats: int = 0
    frozen: bool = False


@dataclass
class Visit:
    """One frame pair's dealings with its camera's memory."""

    now: float
    levels: Levels | None
    repeats: dict[str, _Repeat]

    def steadied(self, measured: Levels) -> Levels:
        """Contrast that drifts towards the measured one, unless the whole scene has changed."""
        before = self.levels
        if before is not None:
            span = min(before.high - before.low, measured.high - measured.low)
            if abs(measured.median - before.median) < 0.25 * span:
                pairs = zip(before, measured, strict=True)
                measured = Levels(*(old + _FOLLOW * (new - old) for old, new in pairs))
        self.levels = measured
        return measured

    def is_frozen(self, sensor: str, own: Glimpse, other: Glimpse) -> bool:
        """Whether a sensor repeats itself while the other one sees the scene move on."""
        repeat = self.repeats.get(sensor)
        if repeat is None or repeat.checksum != own.checksum:
            self.repeats[sensor] = _Repeat(own.checksum, self.now, other.thumbnail)
            return False
        change = other.thumbnail.astype(np.int16) - repeat.other_then
        moved = np.abs(change - np.median(change)) > _MOVED_LEVELS  # exposure is no movement
        stale = repeat.repeats + 1 >= _FROZEN_REPEATS or self.now - repeat.since >= _FROZEN_AFTER_S
        frozen = moved.sum() >= _MOVED_CELLS if stale else moved.mean() > _NEW_SCENE_SHARE
        self.repeats[sensor] = repeat._replace(
            repeats=repeat.repeats + 1, frozen=repeat.frozen or bool(frozen)
        )
        return self.repeats[sensor].frozen


class CameraMemory:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = Visit(0.0, None, {})
        self._last_arrival = -np.inf
        self._latest_capture = -np.inf
        self._recent_ids: deque[str | None] = deque(maxlen=64)

    def recall(self, stamp: Stamp) -> Visit:
        """A copy to work on. A frame that is refused is never recorded, and so leaves no trace."""
        with self._lock:
            arrival = time.monotonic()
            if arrival - self._last_arrival > _FORGET_AFTER_S:
                # This also frees a camera that has restarted its clock or its numbering.
                self._last.levels, self._latest_capture = None, -np.inf
                self._recent_ids.clear()
            now = arrival if stamp.captured_at is None else stamp.captured_at
            return Visit(now, self._last.levels, dict(self._last.repeats))

    def record(self, stamp: Stamp, visit: Visit) -> None:
        """Keep what a frame taught, unless it was a retry or came late."""
        with self._lock:
            retried = stamp.frame_id is not None and stamp.frame_id in self._recent_ids
            late = stamp.captured_at is not None and stamp.captured_at < self._latest_capture
            if stamp.captured_at == self._latest_capture:  # a coarse clock, unless nothing is new
                retried |= all(repeat.repeats for repeat in visit.repeats.values())
            if not retried and not late:
                self._last, self._last_arrival = visit, time.monotonic()
                self._recent_ids.append(stamp.frame_id)
                if stamp.captured_at is not None:
                    self._latest_capture = stamp.captured_at


class Memories:
    """The memories of the cameras that were heard from last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cameras: OrderedDict[str, CameraMemory] = OrderedDict()

    def __len__(self) -> int:
        return len(self._cameras)

    def of(self, camera: str) -> CameraMemory:
        with self._lock:
            if camera not in self._cameras:
                self._cameras[camera] = CameraMemory()
            self._cameras.move_to_end(camera)
            if len(self._cameras) > MAX_CAMERAS:
                self._cameras.popitem(last=False)
            return self._cameras[camera]
