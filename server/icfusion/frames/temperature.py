"""A frame's temperatures, and the checks that a profile's `unit` and `range` fit the frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icfusion.errors import InputError
from icfusion.frames.geometry import Region
from icfusion.frames.pixels import Pixels
from icfusion.frames.units import Unit, scale_of

__all__ = ["Temperatures", "Unit", "check_range", "check_unit", "is_a_scene"]

# A fire or the sky may lie beyond these, in Celsius, but not all of a scene.
_COLDEST_SCENE, _HOTTEST_SCENE = -70.0, 150.0


@dataclass(frozen=True)
class Temperatures:
    values: Pixels
    unit: Unit
    region: Region
    """What `values` cover of the thermal frame, at any resolution."""

    def peak_celsius(self, box: Sequence[float]) -> float:
        start, end = np.reshape(self.region, (2, 2))
        scaled = (np.reshape(box, (2, 2)) - start) * self.values.shape[::-1] / (end - start)
        x1, y1 = np.minimum(scaled[0].round(), np.array(self.values.shape[::-1]) - 1).astype(int)
        x2, y2 = scaled[1].round().astype(int)
        peak = float(self.values[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)].max())
        return round(scale_of(self.unit).celsius(peak), 2)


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
    if low >= fixed[1] or high <= fixed[0]:
        raise InputError(
            "range",
            f"the frame's values of {low:g} to {high:g} lie outside {list(fixed)}, so nothing "
            "would show. Give it in the frame's own numbers, or leave it out",
        )
