"""One camera's settings: its profile, its sources and its rules."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from icfusion.cameras import schedule
from icfusion.cameras.outlines import Points
from icfusion.cameras.rules import Heat, Line, Mask, Rule, Shape, Zone
from icfusion.errors import WrongKeyError
from icfusion.frames import Profile
from icfusion.frames.alignment import align_any_shapes
from icfusion.frames.decode import Size
from icfusion.frames.geometry import Matrix
from icfusion.frames.names import Sensor
from icfusion.options import Name

_TABLES = ("zones", "lines", "heat", "masks")

Address = Annotated[SecretStr, Field(min_length=1)]
"""Secret as a whole, since cameras take passwords in any part of a URL."""


class Camera(Profile):
    """A profile, and how to watch the camera if the server is to pull its frames."""

    rgb_source: Address | None = None
    ir_source: Address | None = None
    rgb_options: dict[str, str] = Field(default_factory=dict, repr=False)
    ir_options: dict[str, str] = Field(default_factory=dict, repr=False)
    """FFmpeg's, for opening that source."""
    fps: float = Field(default=5, gt=0, le=240)
    """The most pairs a second to detect on."""
    motion: bool = True
    """Whether movement decides when and where the network looks. Off, it sees every pair."""
    decoder: str | None = None
    """FFmpeg's name for the hardware that decodes the sources, such as `cuda`."""
    max_skew_ms: float = Field(default=100, gt=0, le=1000)
    ir_delay_ms: float = Field(default=0, ge=-500, le=500)
    """How much longer thermal frames take to arrive than RGB ones."""
    zones: dict[Name, Zone] = Field(default_factory=dict)
    lines: dict[Name, Line] = Field(default_factory=dict)
    heat: dict[Name, Heat] = Field(default_factory=dict)
    masks: dict[Name, Mask] = Field(default_factory=dict)
    time_zone: str | None = None
    """The rules' schedules are in this time zone."""

    @classmethod
    def of(cls, profile: Profile) -> Camera:
        """For frames that a caller hands over, so without any sources."""
        return cls(**{key: value for key, value in profile if not key.endswith("_source")})

    @property
    def sources(self) -> dict[Sensor, SecretStr]:
        given: dict[Sensor, SecretStr | None] = {"rgb": self.rgb_source, "ir": self.ir_source}
        return {sensor: address for sensor, address in given.items() if address}

    @property
    def source_options(self) -> dict[Sensor, dict[str, str]]:
        return {"rgb": self.rgb_options, "ir": self.ir_options}

    @property
    def rules(self) -> dict[str, Rule]:
        return {**self.zones, **self.lines, **self.heat}

    def points(self) -> dict[str, dict[str, Points]]:
        """Of every rule and mask, by table and name."""
        return {
            table: {name: shape.points for name, shape in getattr(self, table).items()}
            for table in _TABLES
        }

    def shapes(self) -> Iterator[tuple[tuple[str, str], Shape]]:
        """Every rule and mask, with its keys in the cameras file."""
        for table in _TABLES:
            for name, shape in getattr(self, table).items():
                yield (table, name), shape

    def ir_onto_rgb(self, rgb_size: Size | None, ir_size: Size) -> Matrix:
        """From fractions of the thermal frame to those of the frame that rules are drawn on."""
        return align_any_shapes(rgb_size, ir_size, self).ir_onto_rgb()

    @field_validator("time_zone")
    @classmethod
    def _is_a_time_zone(cls, name: str | None) -> str | None:
        return None if name is None else schedule.time_zone(name).key

    @model_validator(mode="after")
    def _rules_can_be_followed(self) -> Self:
        names = [*self.zones, *self.lines, *self.heat]
        if shared := [name for name in self.rules if names.count(name) > 1]:
            raise ValueError(f"two rules are named {shared[0]!r}, and events go by that name")
        for keys, shape in self.shapes():
            key = ".".join(keys)
            if (self.homography or self.rgb_crop) and not self.rgb_size:
                raise ValueError(f"{key}: it needs rgb_size, to hold when the RGB stream is down")
            if isinstance(shape, Rule) and shape.schedule and not self.time_zone:
                raise ValueError(f'{key}.schedule: it needs a time_zone, such as "Europe/Berlin"')
            if self.classes and (problem := unknown_class(shape, self.classes)):
                raise ValueError(f"{key}.classes: {problem}, which are the camera's classes")
        return self


def unknown_class(settings: Profile | Shape, labels: Sequence[str]) -> str | None:
    unknown = [name for name in settings.classes or () if name not in labels]
    return f"{unknown[0]!r} is not one of {', '.join(labels)}" if unknown else None


def check_classes(cameras: Mapping[str, Camera], labels: Sequence[str]) -> None:
    for name, camera in cameras.items():
        parts: list[tuple[tuple[str, ...], Profile | Shape]] = [((), camera), *camera.shapes()]
        for keys, part in parts:
            if problem := unknown_class(part, labels):
                raise WrongKeyError(("cameras", name, *keys, "classes"), problem)
