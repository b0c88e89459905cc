"""What a site is told once: a rule has fired, or a camera has failed or recovered.

Over HTTP they are `/events`. Here `Event` is taken by a camera's result for each pair.
"""

import math
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from icfusion._values import Value
from icfusion.frames.names import Sensor
from icfusion.options import Name, unix_seconds
from icfusion.results import Box, LeaveReason, RuleEventType, omitted_if_none

Condition = Literal["down", "covered", "frozen", "up"]
AlarmType = Literal[RuleEventType, Condition]

MOST_IN_A_PAGE = 1000
MOST_STEPS = 1000
Id = Annotated[int, Field(ge=0, lt=2**63)]


class HealthEvent(BaseModel):
    type: Condition
    sensor: Sensor | None = None
    """None for the whole camera."""


class Alarm(BaseModel):
    id: int = Field(description="Ids rise, with gaps, and are never used again.")
    time: datetime = Field(description="On the server's clock.")
    type: AlarmType
    camera: str
    zone: str | None = Field(default=None, description="The name of the rule.")
    label: str | None = None
    track_id: int | None = None
    score: float | None = None
    box: Box | None = None
    picture: bool = Field(default=False, description="Whether the history has one.")
    captured_at: str | None = None
    direction: str | None = omitted_if_none()
    reason: LeaveReason | None = omitted_if_none()
    celsius: float | None = omitted_if_none()
    sensor: Sensor | None = omitted_if_none("The one that failed or recovered, if not both.")


class Page(BaseModel):
    events: list[Alarm] = Field(description="Newest first.")
    next: int | None = Field(description="If there are more, give this as `before`.")


class Evidence(NamedTuple):
    """Files that show the pair which raised an alarm."""

    picture: bytes
    """A JPEG of both sensors, with boxes and rules."""
    rgb: bytes | None
    ir: bytes | None
    result: bytes | None
    """As JSON. An alarm about a sensor comes before any result."""


Part = Literal["picture", "rgb", "ir", "result"]


def _as_time(given: Any) -> Any:
    try:
        return datetime.fromtimestamp(unix_seconds(given), UTC) if isinstance(given, str) else given
    except OverflowError:
        raise ValueError("it is out of range") from None


Time = Annotated[datetime, BeforeValidator(_as_time)]


class Filter(Value):
    """Each key takes one value or several. An alarm must match one value of each."""

    camera: list[Name] = Field(default=[], max_length=1000)
    zone: list[Name] = Field(default=[], max_length=1000, description="A rule's name.")
    label: list[Name] = Field(default=[], max_length=1000)
    type: list[AlarmType] = Field(default=[], max_length=1000)

    @field_validator("camera", "zone", "label", "type", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    def wanted(self) -> dict[str, list[str]]:
        return {key: values for key in Filter.model_fields if (values := getattr(self, key))}

    def matches(self, alarm: Alarm) -> bool:
        return all(getattr(alarm, key) in values for key, values in self.wanted().items())


class Search(Filter):
    since: Time | None = Field(default=None, description="ISO 8601 or Unix seconds; included.")
    until: Time | None = Field(default=None, description="The same; not included.")
    before: Id | None = Field(default=None, description="The `next` of the page before.")
    limit: int = Field(default=100, ge=1, le=MOST_IN_A_PAGE)


class Steps(Filter):
    """A stretch of time, in steps of one length."""

    since: Time = Field(description="ISO 8601 or Unix seconds; included.")
    until: Time = Field(description="The same; not included.")
    step_s: float = Field(default=3600, ge=1, le=1e9)

    @property
    def steps(self) -> int:
        return math.ceil((self.until - self.since).total_seconds() / self.step_s)

    @model_validator(mode="after")
    def _are_not_too_many(self) -> Self:
        if not 0 < self.steps <= MOST_STEPS:
            raise ValueError(f"until: expected 1 to {MOST_STEPS} steps after since")
        return self


class Counts(BaseModel):
    counts: list[int] = Field(description="The alarms of each step, oldest first.")
