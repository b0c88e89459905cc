"""What goes on in front of one camera: its tracks, and the zones that they are in."""

from icfusion.cameras.camera import Camera
from icfusion.cameras.tracks import FAINT_SHARE, Seen, Tracks
from icfusion.cameras.zones import Zones
from icfusion.findings import BOX, CLASS, SCORE, Findings, Tracking
from icfusion.frames.alignment import align
from icfusion.frames.geometry import map_boxes, scaling
from icfusion.results import LeaveReason, ZoneEvent


class Scene:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._zones = Zones(camera.zones)
        self._tracks = Tracks(camera.fps)
        self._rgb_size = camera.rgb_size

    def occupancy(self) -> dict[str, int]:
        return self._zones.occupancy()

    def follow(self, time: float, findings: Findings) -> Tracking:
        seen = self._seen(findings)
        rows = list(seen)
        places = self._tracks.update(time, list(seen.values()))
        ids = {rows[place]: track for place, track in places.items()}
        by_id = {track: seen[row] for row, track in ids.items()}
        events = self._zones.update(time, by_id, self._tracks.alive)
        tracks = {row: (track, self._zones.of(track)) for row, track in ids.items()}
        return Tracking(tracks, events, self.occupancy())

    def close(self, reason: LeaveReason) -> list[ZoneEvent]:
        """All tracks end, so that each `enter` gets its `leave`."""
        self._tracks = Tracks(self._camera.fps)
        return [e.model_copy(update={"reason": reason}) for e in self._zones.update(0, {}, ())]

    def counts(self) -> dict[str, dict[str, int]]:
        """Crossings so far, by line and direction."""
        return {}

    def without_following(self, findings: Findings) -> Tracking:
        """For a pair that is out of order."""
        return Tracking({}, [], self.occupancy())

    def _seen(self, findings: Findings) -> dict[int, Seen]:
        """By their rows in the findings."""
        threshold, classes, seen = findings.camera_threshold, self._camera.classes, {}
        rows = zip(findings.detections.tolist(), self._fractions(findings), strict=True)
        for number, (row, (x1, y1, x2, y2)) in enumerate(rows):
            label = findings.labels[int(row[CLASS])]
            if row[SCORE] >= FAINT_SHARE * threshold and (not classes or label in classes):
                seen[number] = Seen(label, (x1, y1, x2, y2), row[SCORE] >= threshold)
        return seen

    def _fractions(self, findings: Findings) -> list[list[float]]:
        """Always of the RGB frame, so that ids and zones hold while its stream is down."""
        boxes = findings.detections[:, BOX]
        if rgb := findings.sizes.get("rgb"):
            self._rgb_size, boxes = rgb, boxes / (rgb * 2)
        else:
            ir, profile = findings.sizes["ir"], self._camera.model_copy(update={"align": "stretch"})
            onto_rgb = align(self._rgb_size, ir, profile).ir_onto_rgb() @ scaling(ir, (1, 1))
            boxes = map_boxes(boxes, onto_rgb, (0, 0, 1, 1))
        fractions: list[list[float]] = boxes.tolist()
        return fractions
