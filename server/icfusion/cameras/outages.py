"""When a camera or a sensor counts as down, covered or frozen, and when it is back."""

from collections import deque
from collections.abc import Mapping

from icfusion.alarms import Condition, HealthEvent
from icfusion.cameras.camera import Camera
from icfusion.frames.measure import Status
from icfusion.frames.names import Sensor

_CONDITIONS: dict[Status, Condition] = {
    "ok": "up", "missing": "down", "blank": "covered", "frozen": "frozen",
}  # fmt: skip
_HOLDS_FOR_S = 2.0  # a thermal sensor closes its shutter for up to a second to recalibrate
_PULLED_SILENCE_S, _POSTED_SILENCE_S = 5.0, 10.0
_CONNECTING_S = 15.0
_MISSED_PAIRS = 3
_REMEMBERED_GAPS = 32


class Outages:
    def __init__(self) -> None:
        self.is_down = self.was_heard = False
        self._told: dict[Sensor, Condition] = {}
        self._changing: dict[Sensor, tuple[Condition, float]] = {}
        """A new condition, and since when it has held."""
        self._silent_s = 0.0
        self._gaps: deque[float] = deque(maxlen=_REMEMBERED_GAPS)

    @property
    def is_blind(self) -> bool:
        """It ends with the first usable frame, though `up` is told only when that has held."""
        conditions = [*self._told.values(), *(new for new, _ in self._changing.values())]
        return self.is_down or (bool(conditions) and "up" not in conditions)

    @property
    def is_changing(self) -> bool:
        return self.is_down or bool(self._changing)

    def after_same_pair(self) -> None:
        """For one whose sensors are as they were."""
        self._silent_s = 0.0

    def after_pair(
        self, camera: Camera, statuses: Mapping[Sensor, Status], time: float
    ) -> list[HealthEvent]:
        events = [HealthEvent(type="up")] if self.is_down else []
        # A camera that posts may well rest between bursts. One that is pulled never does.
        if self.was_heard and not (self.is_down and camera.sources):
            self._gaps.append(self._silent_s)
        self.is_down, self.was_heard, self._silent_s = False, True, 0.0
        for sensor, status in statuses.items():
            if status != "missing" or sensor in self._told or sensor in camera.sources:
                events += self._change(sensor, _CONDITIONS[status], time)
        return events

    def after_silence(self, camera: Camera, seconds: float) -> list[HealthEvent]:
        """Counting ticks, and not the clock, keeps a paused server from blaming its cameras."""
        self._silent_s += seconds
        if self.is_down or self._silent_s <= self._patience_s(camera):
            return []
        self.is_down = True
        return [HealthEvent(type="down")]

    def _patience_s(self, camera: Camera) -> float:
        usual = _MISSED_PAIRS * max([1 / camera.fps, *self._gaps])
        if camera.sources:
            return max(usual, _PULLED_SILENCE_S if self.was_heard else _CONNECTING_S)
        return max(usual, _POSTED_SILENCE_S) if self._gaps else float("inf")

    def _change(self, sensor: Sensor, condition: Condition, time: float) -> list[HealthEvent]:
        pending, since = self._changing.pop(sensor, (None, time))
        if condition == self._told.setdefault(sensor, "up"):
            return []
        if (pending == "up") != (condition == "up"):  # one failure after another is one outage
            since = time
        if abs(time - since) < _HOLDS_FOR_S:
            self._changing[sensor] = condition, since
            return []
        self._told[sensor] = condition
        return [HealthEvent(type=condition, sensor=sensor)]
