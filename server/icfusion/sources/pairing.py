"""Two unsynchronised streams to pairs, nearest in time."""

import math
from collections import deque
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from icfusion.frames.names import Sensor

_PATIENCE_S = 0.5
_PATIENCE_AT_START_S = 3.0
_PATIENCE_IN_FRAMES = 5
_KEEP_S = 2.0
_REMEMBERED_GAPS = 9


class Paired[T](NamedTuple):
    time: float
    frames: dict[Sensor, T]
    skew: float | None
    """The thermal frame's time less the RGB frame's."""


class _Stream[T]:
    def __init__(self, sensor: Sensor) -> None:
        self.sensor = sensor
        self.unused: deque[tuple[float, T]] = deque()
        self.latest = -math.inf
        self.heard = -math.inf
        """When its last frame came, which with B-frames is well after that frame's time."""
        self.gaps: deque[float] = deque(maxlen=_REMEMBERED_GAPS)

    @property
    def period(self) -> float:
        return median(self.gaps) if self.gaps else 0.0

    def use(self, time: float) -> T:
        """Older frames go with it, so that time never runs backwards."""
        while (entry := self.unused.popleft())[0] < time:
            pass
        return entry[1]


class Pairing[T]:
    """No frame is used twice: a repeat would look like a frozen sensor."""

    def __init__(self, sensors: Iterable[Sensor], most_skew_s: float, delay_s: float = 0.0) -> None:
        """`delay_s` is how much longer thermal frames take to arrive."""
        self._streams = {sensor: _Stream[T](sensor) for sensor in sensors}
        self._most_skew_s, self._delay_s = most_skew_s, delay_s
        self._first = math.inf
        self._taken = -math.inf

    @property
    def period(self) -> float:
        """The slower stream's."""
        return max(stream.period for stream in self._streams.values())

    def add(self, sensor: Sensor, time: float, frame: T) -> None:
        stream = self._streams[sensor]
        time -= max(0.0, self._delay_s if sensor == "ir" else -self._delay_s)
        self._first = min(self._first, time)
        if time <= stream.latest:  # of a burst, whose frames all get nearly the same time
            time = math.nextafter(stream.latest, math.inf)
        elif stream.latest > -math.inf:
            stream.gaps.append(min(time - stream.latest, _KEEP_S))
        stream.latest = time
        stream.unused.append((time, frame))
        stream.heard = max(each.latest for each in self._streams.values())
        wanted_from = min(
            (
                other.latest - 2 * other.period - self._most_skew_s
                for other in self._streams.values()
                if other is not stream and not self._is_down(other, time)
            ),
            default=time,
        )
        while stream.unused[0][0] < max(min(wanted_from, time), time - _KEEP_S):
            stream.unused.popleft()

    def take(self) -> Paired[T] | None:
        """The newest pair that no frame still to come would improve."""
        ahead, *others = sorted(self._streams.values(), key=lambda stream: -stream.latest)
        if not others or self._is_down(others[0], ahead.latest):
            return self._taking({ahead: ahead.latest}) if ahead.latest > self._taken else None

        # The slower stream leads, since the faster one has a near frame for each of its own.
        fast, slow = sorted((ahead, *others), key=lambda stream: stream.period)
        settled = fast.latest + fast.period / 2
        times = [time for time, _ in slow.unused if self._taken < time <= settled]
        if not times or not fast.unused:
            return None
        nearest = min((time for time, _ in fast.unused), key=lambda time: abs(time - times[-1]))
        if abs(nearest - times[-1]) > self._most_skew_s:
            return self._taking({slow: times[-1]})
        return self._taking({slow: times[-1], fast: nearest})

    def _is_down(self, stream: _Stream[T], now: float) -> bool:
        if stream.latest == -math.inf:
            return now - self._first > _PATIENCE_AT_START_S
        return now - stream.heard > max(_PATIENCE_S, _PATIENCE_IN_FRAMES * stream.period)

    def _taking(self, chosen: dict[_Stream[T], float]) -> Paired[T] | None:
        if not all(stream.unused for stream in chosen):
            return None
        times = {stream.sensor: time for stream, time in chosen.items()}
        self._taken = next(iter(times.values()))
        frames = {stream.sensor: stream.use(time) for stream, time in chosen.items()}
        return Paired(self._taken, frames, times["ir"] - times["rgb"] if len(times) == 2 else None)
