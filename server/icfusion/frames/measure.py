"""The first stage of a pair: decode both frames, and measure what they hold. It keeps no state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from icfusion.errors import InputError
from icfusion.frames.alignment import Alignment, Placement, Spot, align
from icfusion.frames.blank import shows_nothing
from icfusion.frames.colour import sample, to_8_bit_colour
from icfusion.frames.decode import MIN_SIDE, Frame, Picture, Pixels
from icfusion.frames.intensity import Intensity, read_intensity
from icfusion.frames.names import Sensor
from icfusion.frames.profile import Profile
from icfusion.frames.spec import InputSpec
from icfusion.frames.temperature import Temperatures, check_range, check_unit
from icfusion.frames.thermal import Levels, Thermal
from icfusion.frames.units import Unit
from icfusion.frames.windows import Window, aimed_at, covering, zoom_of

Status = Literal["ok", "missing", "blank", "frozen"]

_DARK = 64  # the mean level under which noise may be night
_THERMAL_FLOOR_SHARE = 0.7  # of its highest counts, above which a thermal sensor's lowest lie


class ColourReading(NamedTuple):
    decoded: Pixels
    """The profile's crop of the frame. A large JPEG is decoded at a fraction of its size."""
    picture: Picture
    """The same in 8 bits."""
    view: Picture
    """(height, width, 3), at the network's size"""


class ThermalReading(NamedTuple):
    decoded: Pixels
    """The profile's crop of the frame."""
    repaired: Pixels
    """The same, without dead pixels and telemetry."""
    levels: Levels
    black_hot: bool
    temperatures: Temperatures | None
    is_raw: bool


@dataclass(frozen=True, slots=True)
class Measurement:
    """A sensor that is missing or blank has no reading."""

    rgb: ColourReading | None
    ir: ThermalReading | None
    alignment: Alignment
    windows: list[Window]
    """Of its close views."""
    warnings: tuple[str, ...]

    @property
    def statuses(self) -> dict[Sensor, Status]:
        return {
            "rgb": "ok" if self.rgb else "blank" if self.alignment.rgb else "missing",
            "ir": "ok" if self.ir else "blank" if self.alignment.ir else "missing",
        }


def measure(
    rgb: Frame | None,
    ir: Frame | None,
    spec: InputSpec,
    profile: Profile,
    spots: Sequence[Spot] = (),
) -> Measurement:
    """Far `spots` get close views, unless the whole scene does."""
    alignment = align(rgb.size if rgb else None, ir.size if ir else None, profile)
    windows = covering(alignment.finest_size, spec, profile.detail)
    if spots and not windows:
        windows = aimed_at(alignment.in_view(spots), alignment.finest_size, spec)
    colour = _read_colour(rgb, alignment.rgb, spec, windows) if rgb and alignment.rgb else None
    thermal, warnings = None, tuple[str, ...]()
    if ir and alignment.ir:
        intensity = read_intensity(ir, profile.palette, alignment.ir.cropped)
        if colour:
            _check_not_swapped(colour.decoded, intensity)
        thermal = _read_thermal(intensity, alignment.ir, spec, profile)
        warnings = intensity.warnings
    if colour and _is_blank(colour.view):
        colour = None
    return Measurement(colour, thermal, alignment, windows, warnings)


def _read_colour(
    frame: Frame, placement: Placement, spec: InputSpec, windows: list[Window]
) -> ColourReading:
    (x1, y1, x2, y2), (across, down) = placement.region, zoom_of(windows)
    spare = int(min((x2 - x1) / spec.width / across, (y2 - y1) / spec.height / down))
    shrink = max(spare, 1) if spec.resampling == "opencv" else 1
    decoded = frame.pixels(shrink, placement.cropped)
    picture = to_8_bit_colour(decoded)
    return ColourReading(decoded, picture, colour_view(picture, placement, spec))


def colour_view(picture: Picture, placement: Placement, spec: InputSpec) -> Picture:
    view = placement.to_view(picture, spec)
    return cv2.cvtColor(view, cv2.COLOR_GRAY2RGB) if view.ndim == 2 else view


def _is_blank(view: Picture) -> bool:
    """Noise alone is blank only if it is bright, since a dark night looks the same."""
    return _is_constant(view) or (shows_nothing(view) and float(view[::8, ::8].mean()) > _DARK)


def _is_constant(view: Picture) -> bool:
    # Two rows settle nearly every frame. A dark one with a single lamp needs the full look.
    if cv2.norm(view[0], view[len(view) // 2], cv2.NORM_INF) > 1:
        return False
    return all(np.ptp(channel) <= 1 for channel in cv2.split(view))


def _read_thermal(
    intensity: Intensity, placement: Placement, spec: InputSpec, profile: Profile
) -> ThermalReading | None:
    decoded = intensity.values
    if min(decoded.shape) < MIN_SIDE:
        raise InputError("ir", f"the profile's crop leaves under {MIN_SIDE} pixels a side")
    thermal = Thermal(decoded)
    if thermal.is_constant or shows_nothing(thermal.values):
        return None
    levels = thermal.levels(spec.percentiles)
    repaired = thermal.repaired(levels)

    if profile.range:
        low, high = float(repaired.min()), float(repaired.max())
        check_range(low, high, profile.range)
        if high <= profile.range[0] or low >= profile.range[1]:
            return None  # it would be all black or all white

    temperatures = None
    if unit := _unit_of(intensity, levels, profile):
        temperatures = Temperatures(thermal.values, repaired, unit, placement.region)
    return ThermalReading(
        decoded, repaired, levels, intensity.black_hot, temperatures, intensity.is_raw
    )


def _unit_of(intensity: Intensity, levels: Levels, profile: Profile) -> Unit | None:
    if intensity.in_celsius:
        return "celsius"
    if profile.unit:
        if intensity.is_raw_layer:
            raise InputError("unit", "this file's raw layer holds counts, and no temperatures")
        if intensity.black_hot or intensity.values.dtype == np.uint8:
            raise InputError(
                "unit", "an 8-bit, false-colour or black-hot picture holds no temperatures"
            )
        check_unit(levels.low, levels.high, profile.unit)
    return profile.unit


def _check_not_swapped(rgb: Pixels, ir: Intensity) -> None:
    """Catches the swaps in which the photograph is too dark or too grey to give itself away."""
    if rgb.ndim == 3 or rgb.dtype == np.uint8 or ir.values.dtype != np.uint8:
        return
    # Light starts at zero, and a thermal sensor's counts far above it.
    low, high = np.percentile(sample(rgb), [5, 95])
    if high > 255 and low > _THERMAL_FLOOR_SHARE * high:
        raise InputError("rgb", "it looks like raw thermal values, so rgb and ir may be swapped")
