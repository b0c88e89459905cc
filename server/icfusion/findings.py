"""What was found in a pair, as arrays and plain values, and writing that out as a result."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Size
from icfusion.frames.drift import DriftCheck
from icfusion.frames.measure import Status
from icfusion.frames.names import Sensor
from icfusion.results import Event, Result, ZoneEvent

# The columns of `Findings.detections`. NaN stands where thermal gives no box or no temperature.
CLASS, SCORE, BOX, IR_BOX, PEAK_CELSIUS = 0, 1, slice(2, 6), slice(6, 10), 10
COLUMNS = 11


class Findings(NamedTuple):
    detections: NDArray[np.float64]
    """(n, COLUMNS), best first. A named camera's include faint ones, which keep tracks alive."""
    labels: tuple[str, ...]
    threshold: float
    classes: tuple[str, ...] | None
    """These two are the caller's, and choose the detections that are written out."""
    camera_threshold: float
    """What starts a track. A request's own options do not change a listed camera's."""
    statuses: dict[Sensor, Status]
    sizes: dict[Sensor, Size]
    alignment: Literal["assumed", "profile"]
    drift_check: DriftCheck | None
    warnings: tuple[str, ...]
    model: dict[str, str]
    timing_ms: dict[str, float]
    echoed: dict[str, str | None]
    """`camera`, `frame_id` and `captured_at`"""
    skew_ms: float | None
    delay_ms: float
    area_celsius: Sequence[tuple[str, float]] = ()
    """The hottest pixel of each heat rule that watches an area, by the rule's name."""
    is_carried_on: bool = False
    """Whether these are an earlier pair's detections, since nothing has moved."""


class Tracking(NamedTuple):
    """What a camera's owner adds."""

    tracks: dict[int, tuple[int, list[str]]]
    """A track's id and its zones, by the row of its detection."""
    zone_events: list[ZoneEvent]
    occupancy: dict[str, int]
    """With the tracks that are out of sight for a moment, which a result does not count."""
    counts: dict[str, dict[str, int]]
    masked: Sequence[int] = ()
    """The rows of the detections that a mask hides."""
    warnings: tuple[str, ...] = ()
    followed: bool = True
    """False for a retried or late pair, whose detections have no tracks."""


class Outcome(NamedTuple):
    findings: Findings
    tracking: Tracking | None

    def result(self) -> Result:
        return Result.model_validate(self._content())

    def event(self) -> Event:
        fields = self._content()
        tracked = [hit for hit in fields["detections"] if "track_id" in hit]
        times = {"skew_ms": self.findings.skew_ms, "delay_ms": self.findings.delay_ms}
        return Event.model_validate(fields | times | {"detections": tracked})

    def _content(self) -> dict[str, Any]:
        found = self.findings
        sensors = {}
        for sensor, status in found.statuses.items():
            width, height = found.sizes.get(sensor, (None, None))
            sensors[sensor] = {"status": status, "width": width, "height": height}
        detections = self._detections()
        content = {
            "detections": detections,
            "sensors": sensors,
            "alignment": found.alignment,
            "warnings": found.warnings,
            "model": found.model,
            "timing_ms": found.timing_ms,
            **found.echoed,
        }
        if (tracking := self.tracking) is None:
            return content
        occupancy = tracking.occupancy
        if occupancy and tracking.followed:
            zones = [zone for hit in detections for zone in hit.get("zones", ())]
            occupancy = {zone: zones.count(zone) for zone in occupancy}
        return content | {
            "warnings": found.warnings + tracking.warnings,
            "zone_events": tracking.zone_events,
            "occupancy": occupancy,
            "counts": tracking.counts,
        }

    def _detections(self) -> list[dict[str, Any]]:
        found, tracking = self.findings, self.tracking
        tracks, masked = (tracking.tracks, tracking.masked) if tracking else ({}, ())
        # A faint sighting of someone in a zone is given, so that the count holds and has its box.
        gives_faint = found.threshold <= found.camera_threshold
        detections = []
        for number, row in enumerate(found.detections.tolist()):
            label = found.labels[int(row[CLASS])]
            if row[SCORE] < found.threshold and not (
                gives_faint and number in tracks and tracks[number][1]
            ):
                continue
            if number in masked or (found.classes and label not in found.classes):
                continue
            hit = {"label": label, "class_id": row[CLASS], "score": row[SCORE], "box": row[BOX]}
            hit["ir_box"] = None if math.isnan(row[IR_BOX][0]) else row[IR_BOX]
            if not math.isnan(row[PEAK_CELSIUS]):
                hit["peak_celsius"] = row[PEAK_CELSIUS]
            if number in tracks:
                hit["track_id"], hit["zones"] = tracks[number]
            detections.append(hit)
        return detections
