"""What a caller may say about one pair. Over HTTP, these are the query parameters."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, field_validator

from icfusion._values import Value, explain
from icfusion.cameras.clock import Stamp
from icfusion.errors import InputError
from icfusion.frames.palettes import Palette
from icfusion.frames.profile import Align, Detail, Profile
from icfusion.frames.units import Unit

Name = Annotated[str, Field(min_length=1, max_length=200)]

_LATEST_SECONDS = 1e11  # past the year 5000, so a larger time is in milliseconds or finer
_IN_PROFILES = ("threshold", "classes", "palette", "align", "detail", "unit")


class Options(Value):
    threshold: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The least score. By default the camera's, or the model's.",
    )
    classes: list[str] | None = Field(
        default=None, description="Labels to keep, separated by commas."
    )
    camera: Name | None = Field(
        default=None, description="Selects a profile, and keeps state over time."
    )
    stateless: bool = Field(
        default=False,
        description="Use the camera's profile, but not its state: no tracks and no events.",
    )
    palette: Palette | None = Field(default=None, description="How the thermal frame is coloured.")
    align: Align | None = Field(
        default=None,
        description="`stretch` declares that frames of different shapes show the same view.",
    )
    detail: Detail | None = Field(
        default=None,
        description="`full` adds close views at the sensors' own resolution, for far objects.",
    )
    unit: Unit | None = Field(default=None, description="What the thermal frame's numbers measure.")
    frame_id: Name | None = Field(default=None, description="Echoed. A repeated one marks a retry.")
    captured_at: Name | None = Field(default=None, description="Echoed. ISO 8601, or Unix seconds.")

    @field_validator("classes", mode="before")
    @classmethod
    def _split_at_commas(cls, given: Any) -> Any:
        if given is None:
            return None
        parts = given if isinstance(given, list | tuple | set | frozenset) else [given]
        return [name.strip() for part in parts for name in str(part).split(",")]

    @field_validator("frame_id", "captured_at", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        if isinstance(given, datetime):
            return given.isoformat()
        return str(given) if isinstance(given, int | float) else given

    @field_validator("captured_at")
    @classmethod
    def _is_a_time(cls, given: str | None) -> str | None:
        if given is not None:
            unix_seconds(given := _with_plus(given))
        return given

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(*explain(error).split(": ", 1)) from error

    def over(self, profile: Profile) -> Profile:
        """The profile, with these options in place of its own."""
        given = {name: value for name in _IN_PROFILES if (value := getattr(self, name)) is not None}
        return profile.model_copy(update=given) if given else profile

    def stamp(self) -> Stamp:
        return Stamp(self.frame_id, unix_seconds(self.captured_at) if self.captured_at else None)


def _with_plus(time: str) -> str:
    """The plus of a time zone becomes a space in a URL that was not escaped."""
    return re.sub(r"(?<=:\d\d)(\.\d+)? (\d\d:?\d\d)$", r"\1+\2", time)


def unix_seconds(time: str) -> float:
    if re.fullmatch(r"\d{1,30}(\.\d+)?", time):
        seconds = float(time)
        while seconds > _LATEST_SECONDS:
            seconds /= 1000
        return seconds
    try:
        moment = datetime.fromisoformat(_with_plus(time))
    except ValueError:
        raise ValueError("expected an ISO 8601 time or Unix seconds") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
