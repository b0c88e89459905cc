"""The server's answer, typed. Fields that a later server adds are passed over."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, TypeVar

if TYPE_CHECKING:
    import supervision

Box = tuple[float, float, float, float]
_T = TypeVar("_T", "Detection", "Sensor", "ModelName", "ZoneEvent", "Result")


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
    track_id: int | None = None
    zones: tuple[str, ...] = ()
    """These two are a live camera's."""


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
class ZoneEvent:
    type: Literal["enter", "leave"]
    zone: str
    track_id: int
    label: str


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
    zone_events: list[ZoneEvent] = field(default_factory=list)
    """This and the rest are a live camera's."""
    occupancy: dict[str, int] = field(default_factory=dict)
    skew_ms: float | None = None
    delay_ms: float | None = None

    def to_supervision(self, frame: Literal["rgb", "ir"] = "rgb") -> "supervision.Detections":
        """With `ir`, the thermal frame's boxes, of those objects that it shows."""
        import numpy as np  # only callers who have supervision get here
        import supervision

        hits = [hit for hit in self.detections if frame != "ir" or hit.ir_box]
        boxes = [hit.ir_box if frame == "ir" else hit.box for hit in hits]
        tracked = self.camera is not None and all(hit.track_id is not None for hit in hits)
        return supervision.Detections(
            xyxy=np.array(boxes, np.float32).reshape(-1, 4),
            confidence=np.array([hit.score for hit in hits], np.float32),
            class_id=np.array([hit.class_id for hit in hits], int),
            tracker_id=np.array([hit.track_id for hit in hits], int) if tracked else None,
            data={"class_name": np.array([hit.label for hit in hits], str)},
        )


def parse_result(answer: dict[str, Any]) -> Result:
    detections = [
        _built(Detection, {key: tuple(x) if isinstance(x, list) else x for key, x in hit.items()})
        for hit in answer["detections"]
    ]
    sensors = {name: _built(Sensor, sensor) for name, sensor in answer["sensors"].items()}
    model = _built(ModelName, answer["model"])
    events = [_built(ZoneEvent, event) for event in answer.get("zone_events", ())]
    return _built(
        Result, answer, detections=detections, sensors=sensors, model=model, zone_events=events
    )


def _built(kind: type[_T], given: dict[str, Any], **parsed: Any) -> _T:
    known = {each.name: given[each.name] for each in fields(kind) if each.name in given}
    return kind(**known | parsed)
