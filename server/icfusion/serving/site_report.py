"""The answer to `GET /cameras`."""

from pydantic import Field

from icfusion.cameras.report import CameraReport
from icfusion.events.report import OutletsReport


class SiteReport(OutletsReport):
    cameras: list[CameraReport]
    reload_error: str | None = Field(description="Why the file's newest content is not in use.")
