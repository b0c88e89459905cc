"""A frame's temperatures, and the checks that a profile's `unit` and `range` fit the frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icfusion.errors import InputError
from icfusion.frames.geometry import Matrix, Region, onto
from icfusion.frames.pixels import Pixels
from icfusion.frames.units import Unit, scale_of

# A fire or the sky may lie beyond these, in Celsius, but not all of a scene.
_COLDEST_SCENE, _HOTTEST_SCENE = -70.0, 150.0
_STUCK = 0xFFFF
_OTHER_NUMBERS_BEYOND = 100  # values so far outside a profile's range are in another unit


class Peak(NamedTuple):
    celsius: float
    warning: str | None = None


class Temperatures:
    """`values` cover `region` of the thermal frame, at any resolution.

    `repaired` is the same without lone pixels and telemetry.
    """

    def __init__(self, values: Pixels, repaired: Pixels, unit: Unit, region: Region) -> None:
        self._repaired, self._scale = repaired, scale_of(unit)
        self._start, end = np.reshape(region, (2, 2))
        self._pixel = (end - self._start) / values.shape[::-1]
        self._values = values
        if repaired is not values:
            is_telemetry = (values != repaired).mean(axis=1, keepdims=True) > 0.5
            self._values = np.where(is_telemetry, repaired, values)

    @property
    def grid(self) -> tuple[Matrix, tuple[int, int]]:
        """The map from the thermal frame's pixels to the grid of values, and the grid's shape."""
        height, width = self._values.shape
        return np.linalg.inv(onto((*self._start, *self._start + self._pixel))), (height, width)

    def peak(self, box: Sequence[float]) -> Peak:
        scaled = ((np.reshape(box, (2, 2)) - self._start) / self._pixel).round().astype(int)
        x1, y1 = np.minimum(scaled[0], np.array(self._values.shape[::-1]) - 1)
        inside = np.s_[y1 : max(scaled[1, 1], y1 + 1), x1 : max(scaled[1, 0], x1 + 1)]
        return self._peak(self._values[inside], self._repaired[inside].max(), x1, y1)

    def peak_among(self, chosen: NDArray[np.bool_], x1: int, y1: int) -> Peak:
        """`chosen` covers a part of the grid, from column `x1` and row `y1`."""
        part = np.s_[y1 : y1 + chosen.shape[0], x1 : x1 + chosen.shape[1]]
        sound = self._repaired[part][chosen].max()
        return self._peak(np.where(chosen, self._values[part], sound), sound, x1, y1)

    def _peak(self, values: Pixels, sound: float, x1: int, y1: int) -> Peak:
        """A lone hot pixel may be a fault or a small fire, so it counts and gets a warning."""
        if values.max() <= sound:
            return Peak(self._celsius(sound))
        working = np.where(values == _STUCK, sound, values)
        if (hottest := working.max()) > sound:
            values = working
            what = f"{self._celsius(hottest):g} degrees Celsius, and may be a fault of the sensor"
        else:
            what = "the end of the sensor's scale, and was left out of peak_celsius"
        row, column = np.unravel_index(values.argmax(), values.shape)
        x, y = self._start + (x1 + column, y1 + row) * self._pixel
        return Peak(self._celsius(hottest), f"ir: a lone pixel at ({x:.0f}, {y:.0f}) reads {what}")

    def _celsius(self, value: float) -> float:
        return round(self._scale.celsius(float(value)), 2)


def is_a_scene(low: float, high: float, unit: Unit) -> bool:
    scale = scale_of(unit)
    return scale.celsius(high) >= _COLDEST_SCENE and scale.celsius(low) <= _HOTTEST_SCENE


def check_unit(low: float, high: float, unit: Unit) -> None:
    """`low` and `high` are the ends of the scene, in the frame's numbers."""
    if not is_a_scene(low, high, unit):
        scale = scale_of(unit)
        raise InputError(
            "unit",
            f"as {unit}, the frame's values of {low:g} to {high:g} put the whole scene at "
            f"{scale.celsius(low):.0f} to {scale.celsius(high):.0f} degrees Celsius. "
            "Give the unit that the camera sends",
        )


def check_range(low: float, high: float, fixed: tuple[float, float]) -> None:
    """A cold night may lie just outside a range. Numbers of another unit lie far outside it."""
    gap = max(low - fixed[1], fixed[0] - high)
    if gap > max(_OTHER_NUMBERS_BEYOND, low / 2, fixed[0] / 2):
        raise InputError(
            "range",
            f"the frame's values of {low:g} to {high:g} lie far outside {list(fixed)}, so "
            "nothing would show. Give it in the frame's own numbers, or leave it out",
        )
