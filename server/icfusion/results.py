"""The answer to one pair, the same in Python and over HTTP."""

from typing import Literal

from pydantic import BaseModel, Field

from icfusion.frames.prepare import Status

Box = tuple[float, float, float, float]


class Detection(BaseModel):
    label: str
    class_id: int
    score: float
    box: Box = Field(description="x1, y1, x2, y2 in the RGB frame, or in the thermal one if alone.")
    ir_box: Box | None = Field(description="In the thermal frame; null where thermal does not see.")
    peak_celsius: float | None = Field(
        default=None,
        description="Of the hottest pixel in `ir_box`, if the frame holds temperatures.",
        exclude_if=lambda value: value is None,
    )


class SensorState(BaseModel):
    status: Status
    width: int | None
    height: int | None


class ModelName(BaseModel):
    name: str
    id: str


class Result(BaseModel):
    detections: list[Detection] = Field(description="Best score first.")
    sensors: dict[Literal["rgb", "ir"], SensorState]
    alignment: Literal["assumed", "profile"]
    warnings: list[str]
    model: ModelName
    timing_ms: dict[Literal["decode", "queue", "inference"], float]
    camera: str | None = Field(default=None, exclude_if=lambda value: value is None)
    frame_id: str | None = Field(default=None, exclude_if=lambda value: value is None)
    captured_at: str | None = Field(default=None, exclude_if=lambda value: value is None)
