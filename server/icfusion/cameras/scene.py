"""What goes on in front of one camera: its tracks, and what its rules make of them."""

from collections.abc import Sequence

from icfusion.cameras.camera import Camera
from icfusion.cameras.heat import HeatState
from icfusion.cameras.lines import LineState
from icfusion.cameras.rule_state import Masks, RuleContext
from icfusion.cameras.schedule import is_a_date
from icfusion.cameras.sightings import FAINT_SHARE, Sighting
from icfusion.cameras.track import Track
from icfusion.cameras.tracks import Tracks
from icfusion.cameras.zones import ZoneState
from icfusion.findings import BOX, CLASS, SCORE, Findings, Tracking
from icfusion.frames.geometry import map_boxes, scaling
from icfusion.results import LeaveReason, ZoneEvent

_OFF_THE_EDGE = 0.999  # feet on the frame's edge are inside a zone that reaches it
_NO_DATE = "captured_at is no date, so the rules' schedules are ignored"


class Scene:
    def __init__(self, camera: Camera) -> None:
        self._camera, self._rgb_size = camera, camera.rgb_size
        self._has_schedules = any(rule.schedule for rule in camera.rules.values())
        self._is_laid_out = False
        self._lay_out(aspect=1)

    def occupancy(self) -> dict[str, int]:
        """The tracks in each zone, with those that are out of sight for a moment."""
        return {zone.name: len(zone.stays) for zone in self._zones}

    def counts(self) -> dict[str, dict[str, int]]:
        """Crossings so far, by line and direction."""
        return {line.name: dict(line.counts) for line in self._lines}

    def hot(self) -> list[str]:
        """The heat rules that are in alarm."""
        return [heat.name for heat in self._heat if heat.is_hot]

    def tracks_on_the_move(self) -> list[Track]:
        """Those that have moved, or may be beginning to."""
        return [t for t in self._tracks if not t.lost and (t.moved or t.is_stirring)]

    def follow(self, time: float, findings: Findings) -> Tracking:
        seen, masked = self._sightings(findings)
        if findings.is_carried_on:
            sighted, lost = self._tracks.hold(time), list[Track]()
        else:
            sighted, lost = self._tracks.update(time, seen)
        events = self._end(lost, "lost") if lost else []
        for rule in self._lines + self._zones:
            events += rule.follow(time, sighted)
        for heat in self._heat:
            events += heat.follow(time, sighted, findings)

        tracks: dict[int, tuple[int, list[str]]] = {t.seen.row: (t.id, []) for t in sighted}
        for zone in self._zones:
            for track in zone.stays:
                if not track.missed:
                    tracks[track.seen.row][1].append(zone.name)
        warnings = (_NO_DATE,) if self._has_schedules and not is_a_date(time) else ()
        return Tracking(tracks, events, self.occupancy(), self.counts(), masked, warnings)

    def without_following(self, findings: Findings) -> Tracking:
        """For a pair that is out of order."""
        _, masked = self._sightings(findings)
        return Tracking({}, [], self.occupancy(), self.counts(), masked, followed=False)

    def close(self, reason: LeaveReason) -> list[ZoneEvent]:
        """All tracks end, so that each `enter` gets its `leave` and each `hot` its `cool`."""
        events = self._end(self._tracks.clear(), reason)
        return events + [event for heat in self._heat for event in heat.end([None], reason)]

    def _end(self, tracks: Sequence[Track], reason: LeaveReason) -> list[ZoneEvent]:
        rules = self._lines + self._zones + self._heat
        return [event for rule in rules for event in rule.end(tracks, reason)]

    def _lay_out(self, aspect: float) -> None:
        """Tracks and rules measure in widths of the frame, so they need its shape."""
        camera, self._aspect = self._camera, aspect
        self._tracks = Tracks(camera.fps, floor=_OFF_THE_EDGE * aspect)
        self._masks = Masks(list(camera.masks.values()), aspect)
        context = RuleContext(aspect, self._masks, camera.time_zone)
        self._zones = [ZoneState(name, rule, context) for name, rule in camera.zones.items()]
        self._lines = [LineState(name, rule, context) for name, rule in camera.lines.items()]
        self._heat = [HeatState(name, rule, context) for name, rule in camera.heat.items()]

    def _sightings(self, findings: Findings) -> tuple[list[Sighting], list[int]]:
        """With them, the rows that a mask hides."""
        sizes = findings.sizes
        self._rgb_size = sizes.get("rgb", self._rgb_size)
        if not self._is_laid_out:
            width, height = self._rgb_size or sizes["ir"]
            self._lay_out(height / width)
            self._is_laid_out = True

        boxes, aspect = findings.detections[:, BOX], self._aspect
        if "rgb" in sizes:
            width, height = sizes["rgb"]
        else:  # rules are drawn on the RGB frame, and hold while its stream is down
            ir = sizes["ir"]
            onto_rgb = self._camera.ir_onto_rgb(self._rgb_size, ir) @ scaling(ir, (1, 1))
            boxes, width, height = map_boxes(boxes, onto_rgb, (0, 0, 1, 1)), 1, 1
        across, down, floor = 1 / width, aspect / height, _OFF_THE_EDGE * aspect

        threshold, labels, classes = (
            findings.camera_threshold,
            findings.labels,
            self._camera.classes,
        )
        least, has_masks = FAINT_SHARE * threshold, bool(self._camera.masks)
        seen, masked = [], []
        rows = zip(findings.detections.tolist(), boxes.tolist(), strict=True)
        for number, (row, (x1, y1, x2, y2)) in enumerate(rows):
            label, score = labels[int(row[CLASS])], row[SCORE]
            x, y = (x1 + x2) / 2 * across, y2 * down
            if y > floor:
                y = floor
            if has_masks and self._masks.hide((x, y), label):
                masked.append(number)
            elif score >= least and (not classes or label in classes):
                place = x, y, (x2 - x1) * across, (y2 - y1) * down
                seen.append(Sighting(number, label, score, score >= threshold, row[BOX], place))
        return seen, masked
