"""A measured pair to what the network sees."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from icfusion.errors import InputError
from icfusion.frames.decode import Picture
from icfusion.frames.measure import Measurement, Status, ThermalReading
from icfusion.frames.names import Sensor
from icfusion.frames.profile import Profile
from icfusion.frames.spec import InputSpec
from icfusion.frames.thermal import Levels, to_8_bits


class View(NamedTuple):
    """One input of the network. A sensor that is not `ok` is black."""

    rgb: Picture
    """(height, width, 3)"""
    ir: Picture
    """(height, width)"""


def render(
    measured: Measurement,
    spec: InputSpec,
    profile: Profile,
    statuses: Mapping[Sensor, Status],
    levels: Levels | None = None,
) -> View:
    """The whole scene. `levels` take the place of the thermal frame's own."""
    _check_usable(statuses, spec)
    if measured.rgb and statuses["rgb"] == "ok":
        rgb = measured.rgb.view
    else:
        rgb = np.zeros((spec.height, spec.width, 3), np.uint8)
    if measured.ir and measured.alignment.ir and statuses["ir"] == "ok":
        picture = thermal_picture(measured.ir, spec, profile, levels)
        ir = measured.alignment.ir.to_view(picture, spec)
    else:
        ir = np.zeros((spec.height, spec.width), np.uint8)
    return View(rgb, ir)


def thermal_picture(
    reading: ThermalReading, spec: InputSpec, profile: Profile, levels: Levels | None
) -> Picture:
    """In 8 bits and white-hot, at the sensor's own size."""
    if profile.range:
        picture = to_8_bits(reading.repaired, *profile.range)
    elif spec.thermal == "keep-8-bit" and reading.decoded.dtype == np.uint8:
        picture = reading.decoded
    else:
        levels = levels or reading.levels
        picture = to_8_bits(reading.repaired, levels.low, levels.high)
    return ~picture if reading.black_hot else picture


def sensor_warnings(statuses: Mapping[Sensor, Status]) -> tuple[str, ...]:
    return tuple(
        f"{sensor} is {status}: detection used the other sensor alone"
        for sensor, status in statuses.items()
        if status != "ok"
    )


def _check_usable(statuses: Mapping[Sensor, Status], spec: InputSpec) -> None:
    failed = {sensor: status for sensor, status in statuses.items() if status != "ok"}
    if len(failed) == 2:
        raise InputError(
            "rgb, ir", f"no usable frame: rgb is {failed['rgb']} and ir is {failed['ir']}"
        )
    for sensor, status in failed.items():
        if sensor not in spec.optional_sensors:
            raise InputError(
                sensor,
                f"the frame is {status}, and this model was not trained for one sensor alone",
            )
