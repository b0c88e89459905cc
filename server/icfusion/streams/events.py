"""What a live camera tells the world."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from icfusion.cameras.file import Polygon
from icfusion.frames.decode import Pixels
from icfusion.frames.names import Sensor
from icfusion.frames.prepare import Status
from icfusion.results import Detection, Result
from icfusion.sources.state import SourceState

CameraStatus = Literal["no-source", "connecting", "live", "degraded", "failing", "offline"]


class TrackedDetection(Detection):
    track_id: int
    zones: list[str] = Field(description="Those that it has entered and not left.")


class ZoneEvent(BaseModel):
    type: Literal["enter", "leave"]
    zone: str
    track_id: int
    label: str


class Event(Result):
    detections: list[TrackedDetection]  # type: ignore[assignment]
    zone_events: list[ZoneEvent]
    occupancy: dict[str, int] = Field(description="Tracks in each zone, briefly hidden ones too.")
    skew_ms: float | None = Field(description="The thermal frame's time less the RGB frame's.")
    delay_ms: float = Field(description="From the pair's arrival to this event.")


@dataclass(frozen=True, eq=False)
class Sighting:
    event: Event
    rgb: Pixels | None
    ir: Pixels | None


class CameraState(BaseModel):
    name: str
    status: CameraStatus
    error: str | None = None
    pairs: int = 0
    fps: float = 0.0
    delay_ms: float | None = None
    skew_ms: float | None = None
    sensors: dict[Sensor, Status] = {}
    sources: dict[Sensor, SourceState] = {}
    zones: dict[str, Polygon] = {}
    occupancy: dict[str, int] = {}
