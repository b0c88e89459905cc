"""The answer to one pair, the same in Python and over HTTP."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from icfusion.frames.measure import Status
from icfusion.frames.names import Sensor

Box = tuple[float, float, float, float]


def omitted_if_none(description: str | None = None) -> Any:
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


class Detection(BaseModel):
    label: str
    class_id: int
    score: float
    box: Box = Field(description="x1, y1, x2, y2 in the RGB frame, or in the thermal one if alone.")
    ir_box: Box | None = Field(description="In the thermal frame; null where thermal does not see.")
    peak_celsius: float | None = omitted_if_none(
        "Of the hottest pixel in `ir_box`, if the frame holds temperatures."
    )
    track_id: int | None = omitted_if_none("For a named camera.")
    zones: list[str] | None = omitted_if_none("Those that its track has entered and not left.")


class SensorState(BaseModel):
    status: Status
    width: int | None
    height: int | None


class ModelName(BaseModel):
    name: str
    id: str


LeaveReason = Literal["left", "lost", "offline", "changed", "stopped"]
"""It walked out; its track was lost; the camera fell silent, got new settings, or was stopped."""


class ZoneEvent(BaseModel):
    type: Literal["enter", "leave", "dwell", "cross", "hot", "cool"]
    zone: str = Field(description="The name of the rule.")
    track_id: int | None
    label: str | None
    score: float | None = omitted_if_none()
    box: Box | None = omitted_if_none("As a detection's, where the object was last seen.")
    direction: str | None = omitted_if_none(
        "Of a `cross`: left, right, up or down, in the picture."
    )
    reason: LeaveReason | None = omitted_if_none(
        "Of a `leave`, and of a `cool` if it did not cool."
    )
    celsius: float | None = omitted_if_none("Of a `hot` or a `cool`.")


class Result(BaseModel):
    detections: list[Detection] = Field(description="Best score first.")
    sensors: dict[Sensor, SensorState]
    alignment: Literal["assumed", "profile"]
    warnings: list[str]
    model: ModelName
    timing_ms: dict[Literal["decode", "queue", "inference"], float]
    camera: str | None = omitted_if_none()
    frame_id: str | None = omitted_if_none()
    captured_at: str | None = omitted_if_none()
    zone_events: list[ZoneEvent] | None = omitted_if_none("For a named camera.")
    occupancy: dict[str, int] | None = omitted_if_none("How many of `detections` are in each zone.")
    counts: dict[str, dict[str, int]] | None = omitted_if_none(
        "Crossings so far, by line and direction."
    )


class Event(Result):
    """A camera's result, as those who follow that camera get it."""

    skew_ms: float | None = Field(description="The thermal frame's time less the RGB frame's.")
    delay_ms: float = Field(description="From the pair's arrival to this event.")
