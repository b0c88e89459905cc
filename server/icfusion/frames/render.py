"""A measured pair to what the network sees."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from icfusion.errors import InputError
from icfusion.frames.decode import Picture
from icfusion.frames.drift import Offset
from icfusion.frames.measure import Measurement, Status, ThermalReading, colour_view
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
    rgb = measured.rgb.view if measured.rgb and statuses["rgb"] == "ok" else _black(spec).rgb
    if measured.ir and measured.alignment.ir and statuses["ir"] == "ok":
        picture = thermal_picture(measured.ir, spec, profile, levels)
        ir = measured.alignment.ir.to_view(picture, spec)
    else:
        ir = _black(spec).ir
    return View(rgb, ir)


def close_views(
    measured: Measurement,
    spec: InputSpec,
    profile: Profile,
    statuses: Mapping[Sensor, Status],
    levels: Levels | None,
    drift: Offset | None,
) -> list[View]:
    """One for each of the pair's windows, with `drift` taken out of the thermal frame."""
    windows, at = measured.windows, measured.alignment
    if not windows:
        return []
    black = _black(spec)
    colour, thermal = [black.rgb] * len(windows), [black.ir] * len(windows)
    if measured.rgb and at.rgb and statuses["rgb"] == "ok":
        colour = [colour_view(measured.rgb.picture, at.rgb.within(w), spec) for w in windows]
    if measured.ir and at.ir and statuses["ir"] == "ok":
        picture = thermal_picture(measured.ir, spec, profile, levels)
        placement = at.ir.drifted(np.array(drift)) if drift else at.ir
        thermal = [placement.within(window).to_view(picture, spec) for window in windows]
    return list(map(View, colour, thermal, strict=True))


def _black(spec: InputSpec) -> View:
    shape = spec.height, spec.width
    return View(np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.uint8))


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
