"""One camera's settings: its profile, its sources and its rules."""

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import AfterValidator, Field, SecretStr, model_validator

from icfusion.errors import ConfigError
from icfusion.frames import Profile
from icfusion.frames.names import Sensor
from icfusion.options import Name

Polygon = tuple[tuple[float, float], ...]


def _cross(one: Polygon, other: Polygon) -> bool:
    """Whether two sides cross. Touching is no crossing."""

    def separates(side: Polygon, ends: Polygon) -> bool:
        (x1, y1), (x2, y2) = side
        first, second = ((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1) for x, y in ends)
        return first * second < 0

    return separates(one, other) and separates(other, one)


def _in_the_frame(corners: Polygon) -> Polygon:
    if not all(0 <= value <= 1 for corner in corners for value in corner):
        raise ValueError("expected [x, y] corners as fractions of the frame, from 0 to 1")
    sides = list(pairwise((*corners, *corners[:1])))
    if any(_cross(*two) for two in combinations(sides, 2)):
        raise ValueError("its sides cross. Give the corners in order around the area")
    if len(corners) < 3 or cv2.contourArea(np.array(corners, np.float32)) < 1e-6:
        raise ValueError("expected three corners or more, in order around an area")
    return corners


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
    max_skew_ms: float = Field(default=100, gt=0, le=1000)
    ir_delay_ms: float = Field(default=0, ge=-500, le=500)
    """How much longer thermal frames take to arrive than RGB ones."""
    zones: dict[Name, Annotated[Polygon, AfterValidator(_in_the_frame)]] = Field(
        default_factory=dict
    )

    @classmethod
    def of(cls, profile: Profile) -> Camera:
        """For frames that a caller hands over, so without any sources."""
        return cls(**{key: value for key, value in profile if not key.endswith("_source")})

    @property
    def sources(self) -> dict[Sensor, SecretStr]:
        given: dict[Sensor, SecretStr | None] = {"rgb": self.rgb_source, "ir": self.ir_source}
        return {sensor: address for sensor, address in given.items() if address}

    @model_validator(mode="after")
    def _zones_can_be_watched(self) -> Self:
        if self.zones and (self.homography or self.rgb_crop) and not self.rgb_size:
            raise ValueError("zones: they need rgb_size, to hold when the RGB stream is down")
        return self


def unknown_class(profile: Profile, labels: Sequence[str]) -> str | None:
    unknown = [name for name in profile.classes or () if name not in labels]
    return f"{unknown[0]!r} is not one of {', '.join(labels)}" if unknown else None


def check_classes(cameras: Mapping[str, Camera], labels: Sequence[str]) -> None:
    for name, camera in cameras.items():
        if problem := unknown_class(camera, labels):
            raise ConfigError(f"cameras.{name}.classes: {problem}")
