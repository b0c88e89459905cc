"""The answer to `GET /cameras`."""

from pydantic import BaseModel, Field

from icfusion.cameras.report import CameraReport


class SiteReport(BaseModel):
    cameras: list[CameraReport]
    reload_error: str | None = Field(description="Why the file's newest content is not in use.")
    figures: dict[str, tuple[str, float]] = Field(default={}, exclude=True)
    """Of the sinks, for the metrics: each one's meaning and value, by its name."""
