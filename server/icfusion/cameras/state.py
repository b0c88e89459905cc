"""A camera's owner: it holds all the camera's state, and applies its pairs in order."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from icfusion.cameras import clock
from icfusion.cameras.attention import Interest
from icfusion.cameras.camera import Camera
from icfusion.cameras.clock import Stamp
from icfusion.cameras.contrast import steadied
from icfusion.cameras.drift import Drift
from icfusion.cameras.health import Health
from icfusion.cameras.outages import Outages
from icfusion.cameras.scene import Scene
from icfusion.cameras.turns import Turns
from icfusion.findings import BOX, IR_BOX, SCORE, Findings, Outcome, Tracking
from icfusion.frames.alignment import Spot
from icfusion.frames.drift import Offset
from icfusion.frames.measure import Status
from icfusion.frames.names import Sensor
from icfusion.frames.summary import Summary
from icfusion.frames.thermal import Levels
from icfusion.results import LeaveReason

_FORGET_AFTER_S = 10.0
_REMEMBERED_IDS = 64


class Decision(NamedTuple):
    """How to render a pair. The defaults are for a pair from no camera."""

    statuses: dict[Sensor, Status]
    levels: Levels | None = None
    drift: Offset | None = None
    check_drift: bool = True
    turn: int | None = None
    """Its place in the camera's order. A retried or late pair has none, and changes nothing."""
    time: float = 0.0
    knows_drift: bool = False
    warnings: tuple[str, ...] = ()


class CameraState:
    def __init__(self, settings: Camera) -> None:
        self.settings = settings
        self.scene = Scene(settings)
        self.health = Health({}, {})
        self.turns = Turns()
        self.outages = Outages()
        self.pairs = 0
        self._findings: Findings | None = None
        self._levels: Levels | None = None
        self._drift = Drift()
        self._last_arrival = self._latest_capture = -math.inf
        self._recent_ids: deque[str | None] = deque(maxlen=_REMEMBERED_IDS)

    def decide(self, summary: Summary, stamp: Stamp) -> Decision:
        arrival = clock.now()
        if arrival - self._last_arrival > _FORGET_AFTER_S:
            # This also frees a camera that has restarted its clock or its numbering.
            self._levels, self._latest_capture = None, -math.inf
            self._recent_ids.clear()
        time = arrival if stamp.captured_at is None else stamp.captured_at
        was_resting = self._findings is not None and self._findings.is_carried_on
        health = self.health.after(summary, time, skipped_pairs=was_resting)
        levels = summary.levels and steadied(self._levels, summary.levels)
        known, warnings = self._drift.is_known, health.warnings
        drift = self._drift.offset if known else None
        if self._is_retried_or_late(stamp, health):
            return Decision(health.statuses, levels, drift, not known, None, 0.0, known, warnings)

        self.health, self._levels, self._last_arrival = health, levels or self._levels, arrival
        self._recent_ids.append(stamp.frame_id)
        if stamp.captured_at is not None:
            self._latest_capture = stamp.captured_at
        check, turn = self._drift.is_check_due(time), self.turns.take()
        return Decision(health.statuses, levels, drift, check, turn, time, known, warnings)

    def follow(self, time: float, findings: Findings) -> Tracking:
        """Call it in the pair's turn."""
        self.pairs, self._findings = self.pairs + 1, findings
        if findings.drift_check:
            self._drift.learn(findings.drift_check)
        self.health = self.health.after_objects(findings, time)
        return self.scene.follow(time, findings)

    def interest(self) -> Interest:
        if (last := self._findings) is None:
            return Interest()
        main: Sensor = "rgb" if "rgb" in last.sizes else "ir"

        def spot(sensor: Sensor, box: Sequence[float]) -> Spot:
            width, height = last.sizes[sensor]
            return sensor, (box[0] / width, box[1] / height, box[2] / width, box[3] / height)

        tracks = self.scene.tracks_on_the_move()
        # Heat changes with no movement, and a sensor in doubt is judged by its next pictures.
        in_doubt = self.settings.heat or self.outages.is_changing or self.health.is_in_doubt
        sure = last.detections[last.detections[:, SCORE] >= last.camera_threshold]
        known = [spot(main, box) for box in sure[:, BOX].tolist()]
        known += [spot("ir", box) for box in sure[:, IR_BOX].tolist() if not math.isnan(box[0])]
        is_backed_up = main == "rgb" and last.statuses["ir"] == "ok"
        return Interest(
            is_settled=not in_doubt and all(track.is_settled for track in tracks),
            followed=[spot(main, track.seen.box) for track in tracks],
            known=known,
            thermal_view=spot("rgb", self.health.watched)[1] if is_backed_up else None,
        )

    def close(self, reason: LeaveReason) -> Outcome | None:
        """If anyone is in a zone, a last result: it has no frames, and all of them leave."""
        last, self._findings = self._findings, None
        if last is None or not (events := self.scene.close(reason)):
            return None
        nothing = last._replace(
            detections=last.detections[:0],
            statuses=dict.fromkeys(last.statuses, "missing"),
            sizes={},
            warnings=(),
            echoed={"camera": last.echoed["camera"]},
        )
        return Outcome(nothing, Tracking({}, events, self.scene.occupancy(), self.scene.counts()))

    def _is_retried_or_late(self, stamp: Stamp, health: Health) -> bool:
        if stamp.frame_id is not None and stamp.frame_id in self._recent_ids:
            return True
        if stamp.captured_at == self._latest_capture:
            return health.nothing_is_new  # or else the camera's clock is only coarse
        return stamp.captured_at is not None and stamp.captured_at < self._latest_capture
