"""Two frames to the network's input. Serving, evaluation and training all come through here."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import cv2
import numpy as np

from icfusion.errors import InputError
from icfusion.frames.alignment import Alignment, Placement, align
from icfusion.frames.colour import sample, to_8_bit_colour
from icfusion.frames.decode import MIN_SIDE, Frame, FrameInput, Picture, Pixels, open_frame
from icfusion.frames.drift import find_drift, without_drift
from icfusion.frames.intensity import Intensity, read_intensity
from icfusion.frames.memory import CameraMemory, Glimpse, Stamp, Visit
from icfusion.frames.profile import Profile
from icfusion.frames.spec import InputSpec
from icfusion.frames.temperature import Temperatures
from icfusion.frames.thermal import Thermal, to_8_bits

Status = Literal["ok", "missing", "blank", "frozen"]

_NO_PROFILE = Profile()
_NO_STAMP = Stamp()


@dataclass(frozen=True)
class Pair:
    rgb: Picture
    """(height, width, 3) at the network's size; black unless the sensor is `ok`"""
    ir: Picture
    """(height, width), likewise"""
    statuses: dict[str, Status]
    alignment: Alignment
    temperatures: Temperatures | None
    warnings: tuple[str, ...]


class _Reading(NamedTuple):
    status: Status
    original: Pixels | None = None
    picture: Picture | None = None
    temperatures: Temperatures | None = None


def prepare(
    rgb: FrameInput | Frame | None,
    ir: FrameInput | Frame | None,
    spec: InputSpec,
    profile: Profile = _NO_PROFILE,
    memory: CameraMemory | None = None,
    stamp: Stamp = _NO_STAMP,
) -> Pair:
    rgb, ir = _opened(rgb, "rgb"), _opened(ir, "ir")
    alignment = align(rgb.size if rgb else None, ir.size if ir else None, profile)

    readings = {"rgb": _Reading("missing"), "ir": _Reading("missing")}
    if rgb and alignment.rgb:
        readings["rgb"] = _read_rgb(rgb, alignment.rgb, spec)
    intensity = ir and read_intensity(ir, profile.palette)
    if intensity:
        _check_not_swapped(readings["rgb"].original, intensity)

    visit = memory.recall(stamp) if memory else None
    if intensity and alignment.ir:
        readings["ir"] = _read_ir(intensity, alignment.ir, spec, profile, visit)
    if memory and visit:
        _mark_frozen(readings, visit)
        memory.record(stamp, visit)
    statuses = {sensor: reading.status for sensor, reading in readings.items()}
    _check_usable(statuses, spec)

    warnings = tuple(
        f"{sensor} is {status}: detection used the other sensor alone"
        for sensor, status in statuses.items()
        if status != "ok"
    )
    pair = Pair(
        _or_black(readings["rgb"], (spec.height, spec.width, 3)),
        _or_black(readings["ir"], (spec.height, spec.width)),
        statuses,
        alignment,
        readings["ir"].temperatures,
        warnings + (intensity.warnings if intensity else ()),
    )
    both_work = set(statuses.values()) == {"ok"}
    return _realigned(pair) if spec.realign and profile.realign and both_work else pair


def _realigned(pair: Pair) -> Pair:
    rgb, ir = pair.alignment.rgb, pair.alignment.ir
    drift = find_drift(pair.rgb, pair.ir)
    if drift is None or rgb is None or ir is None:
        return pair
    x, y = drift * np.subtract(rgb.region[2:], rgb.region[:2])
    warning = f"ir lay ({x:.0f}, {y:.0f}) px off rgb and was moved. If this goes on, calibrate"
    return replace(
        pair,
        ir=without_drift(pair.ir, drift),
        alignment=replace(pair.alignment, ir=ir.drifted(drift)),
        warnings=(*pair.warnings, warning),
    )


def _opened(source: FrameInput | Frame | None, field: str) -> Frame | None:
    return source if source is None or isinstance(source, Frame) else open_frame(source, field)


def _read_rgb(frame: Frame, placement: Placement, spec: InputSpec) -> _Reading:
    x1, y1, x2, y2 = placement.region
    spare = min((x2 - x1) // spec.width, (y2 - y1) // spec.height)
    original = placement.cropped(frame.pixels(max(spare, 1) if spec.resampling == "opencv" else 1))
    picture = placement.to_view(to_8_bit_colour(original), spec)
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    # The sample settles nearly every frame. A dark one with a single lamp needs the full look.
    blank = all(np.ptp(part, axis=(0, 1)).max() <= 1 for part in (sample(picture, 100), picture))
    return _Reading("blank" if blank else "ok", original, picture)


def _read_ir(
    intensity: Intensity,
    placement: Placement,
    spec: InputSpec,
    profile: Profile,
    visit: Visit | None,
) -> _Reading:
    original = placement.cropped(intensity.values)
    if min(original.shape) < MIN_SIDE:
        raise InputError("ir", f"the profile's crop leaves under {MIN_SIDE} pixels a side")
    thermal = Thermal(original)
    if thermal.is_blank:
        return _Reading("blank")

    levels = thermal.levels(spec.percentiles)
    values = thermal.repaired(levels)
    if profile.range:
        picture = to_8_bits(values, *profile.range)
    elif spec.thermal == "keep-8-bit" and original.dtype == np.uint8:
        picture = original
    else:
        levels = visit.steadied(levels) if visit else levels
        picture = to_8_bits(values, levels.low, levels.high)
    if intensity.black_hot:
        picture = ~picture

    unit = "celsius" if intensity.in_celsius else profile.unit
    if unit and (intensity.black_hot or original.dtype == np.uint8):
        raise InputError(
            "unit", "an 8-bit, false-colour or black-hot picture holds no temperatures"
        )
    temperatures = unit and Temperatures(values, unit, placement.region)
    return _Reading("ok", original, placement.to_view(picture, spec), temperatures)


def _check_not_swapped(rgb: Pixels | None, ir: Intensity) -> None:
    """Catches the swaps in which the photograph is too dark or too grey to give itself away."""
    if rgb is None or rgb.ndim == 3 or rgb.dtype == np.uint8 or ir.values.dtype != np.uint8:
        return
    # Light starts at zero, and a thermal sensor's counts far above it.
    low, high = np.percentile(sample(rgb), [5, 95])
    if high > 255 and low > 0.7 * high:
        raise InputError("rgb", "it looks like raw thermal values, so rgb and ir may be swapped")


def _mark_frozen(readings: dict[str, _Reading], visit: Visit) -> None:
    glimpses = {
        sensor: Glimpse.of(reading.original, reading.picture)
        for sensor, reading in readings.items()
        if reading.status == "ok" and reading.original is not None and reading.picture is not None
    }
    if len(glimpses) < 2:
        return
    for sensor, other in (("rgb", "ir"), ("ir", "rgb")):
        if visit.is_frozen(sensor, glimpses[sensor], glimpses[other]):
            readings[sensor] = _Reading("frozen")


def _check_usable(statuses: dict[str, Status], spec: InputSpec) -> None:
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


def _or_black(reading: _Reading, shape: tuple[int, ...]) -> Picture:
    if reading.status == "ok" and reading.picture is not None:
        return reading.picture
    return np.zeros(shape, np.uint8)
