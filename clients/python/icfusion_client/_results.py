"""The server's answer, typed. Fields that a later server adds are passed over."""

from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

Box = tuple[float, float, float, float]
_T = TypeVar("_T", "Detection", "Sensor", "ModelName", "Result")


@dataclass(frozen=True)
class Detection:
    label: str
    class_id: int
    score: float
    box: Box
    """x1, y1, x2, y2 in the RGB frame, or in the thermal one if it came alone."""
    ir_box: Box | None
    """In the thermal frame; None where thermal does not see."""
    peak_celsius: float | None = None


@dataclass(frozen=True)
class Sensor:
    status: Literal["ok", "missing", "blank", "frozen"]
    width: int | None
    height: int | None


@dataclass(frozen=True)
class ModelName:
    name: str
    id: str


@dataclass(frozen=True)
class Result:
    detections: list[Detection]
    """Best score first."""
    sensors: dict[str, Sensor]
    alignment: Literal["assumed", "profile"]
    warnings: list[str]
    model: ModelName
    timing_ms: dict[str, float]
    camera: str | None = None
    frame_id: str | None = None
    captured_at: str | None = None


def parse_result(answer: dict[str, Any]) -> Result:
    detections = [
        _built(Detection, hit, box=tuple(hit["box"]), ir_box=hit["ir_box"] and tuple(hit["ir_box"]))
        for hit in answer["detections"]
    ]
    sensors = {name: _built(Sensor, sensor) for name, sensor in answer["sensors"].items()}
    model = _built(ModelName, answer["model"])
    return _built(Result, answer, detections=detections, sensors=sensors, model=model)


def _built(kind: type[_T], given: dict[str, Any], **parsed: Any) -> _T:
    known = {field.name: given[field.name] for field in fields(kind) if field.name in given}
    return kind(**known | parsed)
