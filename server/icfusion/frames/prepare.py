"""Measuring and rendering in one call, for training and for whatever else has no camera."""

from dataclasses import dataclass

from icfusion.frames.alignment import Alignment
from icfusion.frames.decode import Frame, FrameInput, Picture, open_frame
from icfusion.frames.measure import Status, measure
from icfusion.frames.names import Sensor
from icfusion.frames.profile import Profile
from icfusion.frames.render import render, sensor_warnings
from icfusion.frames.spec import InputSpec
from icfusion.frames.temperature import Temperatures

_NO_PROFILE = Profile()


@dataclass(frozen=True)
class Pair:
    rgb: Picture
    """(height, width, 3) at the network's size; black unless the sensor is `ok`"""
    ir: Picture
    """(height, width), likewise"""
    statuses: dict[Sensor, Status]
    alignment: Alignment
    temperatures: Temperatures | None
    warnings: tuple[str, ...]


def prepare(
    rgb: FrameInput | Frame | None,
    ir: FrameInput | Frame | None,
    spec: InputSpec,
    profile: Profile = _NO_PROFILE,
) -> Pair:
    measured = measure(opened(rgb, "rgb"), opened(ir, "ir"), spec, profile)
    statuses = measured.statuses
    return Pair(
        *render(measured, spec, profile, statuses),
        statuses,
        measured.alignment,
        measured.ir.temperatures if measured.ir else None,
        sensor_warnings(statuses) + measured.warnings,
    )


def opened(given: FrameInput | Frame | None, field: str, *, bgr: bool = False) -> Frame | None:
    return given if given is None or isinstance(given, Frame) else open_frame(given, field, bgr=bgr)
