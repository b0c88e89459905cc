"""When a live camera's pair is worth the network's time, and where it should look closely."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from icfusion.cameras.background import Background, Cells
from icfusion.frames.alignment import Spot
from icfusion.frames.names import Sensor
from icfusion.frames.windows import WHOLE, Window

CHECK_EVERY_S = 4.0
"""How often the network looks at a still scene, if the engine has the time."""
_CHECKS_SHARE, _CHECK_AT_LEAST_EVERY_S = 0.1, 30.0

_LINGER_S = 1.0  # so that a track can begin, and one slow step is not the last that is seen


def check_period(cameras: int, seconds_a_view: float) -> float:
    """Long enough that the checks of all cameras leave most of the engine to those with news."""
    affordable = cameras * seconds_a_view / _CHECKS_SHARE
    return min(max(CHECK_EVERY_S, affordable), _CHECK_AT_LEAST_EVERY_S)


class Interest(NamedTuple):
    """What a camera's owner knows after a pair. The defaults are for knowing nothing."""

    is_settled: bool = False
    """Whether nothing would be lost if later pairs gave the same detections."""
    followed: Sequence[Spot] = ()
    """The tracks that move or have moved."""
    known: Sequence[Spot] = ()
    """Every sure detection, once for each sensor that sees it."""
    thermal_view: Window | None = None
    """The part of the RGB frame that a working thermal sensor watches too."""


class Attention:
    def __init__(
        self, first_check: float, period: Callable[[], float] = lambda: CHECK_EVERY_S
    ) -> None:
        """Cameras get different times for `first_check`, so that their checks never bunch."""
        self._period, self._last_period = period, period()
        self._backgrounds: dict[Sensor, Background] = {}
        self._sensors: set[Sensor] = set()
        self._next_check, self._changed_at = first_check, -math.inf

    def spots(
        self, time: float, pictures: Mapping[Sensor, Cells], interest: Interest
    ) -> list[Spot] | None:
        """None if the last detections still hold. Else the places to look at, weightiest first."""
        changes = [
            (sensor, box)
            for sensor in sorted(pictures)  # thermal first, as the better witness
            for box in self._changes(sensor, pictures, time, interest)
        ]
        if changes or pictures.keys() != self._sensors:
            self._changed_at, self._sensors = time, set(pictures)
        is_due = self._is_check_due(time)
        if interest.is_settled and not is_due and time - self._changed_at > _LINGER_S:
            return None
        return [*interest.followed, *(_with_its_objects(spot, interest.known) for spot in changes)]

    def _is_check_due(self, time: float) -> bool:
        if (period := self._period()) != self._last_period:
            # The rest of the wait stretches too, so that the cameras stay evenly spread.
            self._next_check = time + (self._next_check - time) * period / self._last_period
            self._last_period = period
        if is_due := time >= self._next_check:
            self._next_check += period * (1 + (time - self._next_check) // period)
        return is_due

    def _changes(
        self, sensor: Sensor, pictures: Mapping[Sensor, Cells], time: float, interest: Interest
    ) -> list[Window]:
        cells, background = pictures[sensor], self._backgrounds.get(sensor)
        if background is None or not background.fits(cells):
            self._backgrounds[sensor] = Background(sensor, cells)
            return [WHOLE]
        return background.changes(cells, time, interest.thermal_view if sensor == "rgb" else None)


def _with_its_objects(change: Spot, known: Sequence[Spot]) -> Spot:
    """Widened to the objects that it touches, or a near person's hand would pass for a far one."""
    sensor, box = change
    touched = [other for seen_by, other in known if seen_by == sensor and _touch(box, other)]
    x1, y1, x2, y2 = zip(box, *touched, strict=True)
    return sensor, (min(x1), min(y1), max(x2), max(y2))


def _touch(a: Window, b: Window) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]
