"""What `GET /cameras` says of a camera."""

from typing import Literal

from pydantic import BaseModel, Field

from icfusion.cameras.outlines import Points
from icfusion.frames.measure import Status
from icfusion.frames.names import Sensor
from icfusion.sources.state import SourceState

CameraStatus = Literal["no-source", "connecting", "live", "degraded", "failing", "offline"]


class CameraReport(BaseModel):
    name: str
    status: CameraStatus = "no-source"
    error: str | None = None
    pairs: int = 0
    fps: float = 0.0
    delay_ms: float | None = None
    skew_ms: float | None = None
    sensors: dict[Sensor, Status] = {}
    sources: dict[Sensor, SourceState] = {}
    zones: dict[str, Points] = {}
    lines: dict[str, Points] = {}
    masks: dict[str, Points] = {}
    heat: dict[str, Points] = {}
    occupancy: dict[str, int] = {}
    counts: dict[str, dict[str, int]] = {}
    hot: list[str] = Field(default=[], description="The heat rules that are in alarm.")
    is_posting: bool = Field(default=False, exclude=True)

    @property
    def availability(self) -> CameraStatus:
        """As `status`, but a camera with no source is live while it posts usable frames."""
        if self.status != "no-source":
            return self.status
        return "live" if self.is_posting else "offline"
