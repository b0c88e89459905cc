"""One live camera: its sources, to pairs, to events."""

import logging
import threading
import time
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av
from av.video.reformatter import VideoReformatter

from icfusion.cameras.file import Camera
from icfusion.errors import IcfusionError
from icfusion.frames.memory import Memories
from icfusion.frames.video import pixels_of
from icfusion.options import Options
from icfusion.pipeline import Pipeline
from icfusion.sources.inputs import Recording, input_at
from icfusion.sources.pairing import Paired, Pairing
from icfusion.sources.source import Source
from icfusion.streams.events import CameraState, CameraStatus, Event, Sighting
from icfusion.streams.feed import Feed
from icfusion.streams.scene import Scene
from icfusion.streams.tracks import FAINT_SHARE

if TYPE_CHECKING:
    from icfusion.streams.mqtt import Publisher

log = logging.getLogger(__name__)

_TICK_S = 0.25
_SILENT_AFTER_S = 3.0


class LiveCamera:
    """It has one pair in the pipeline at most, and takes the newest when that one is done."""

    def __init__(self, name: str, settings: Camera, folder: Path, broker: Publisher | None) -> None:
        self.name, self.settings = name, settings
        self.feed = Feed()
        self._broker = broker
        self._news, self._stopped = threading.Event(), threading.Event()
        options = {"rgb": settings.rgb_options, "ir": settings.ir_options}
        self._inputs = {
            sensor: input_at(address.get_secret_value(), sensor, options[sensor], folder)
            for sensor, address in settings.sources.items()
        }
        self._sources = {
            sensor: Source(f"cameras.{name}.{sensor}_source", opened, self._news.set)
            for sensor, opened in self._inputs.items()
        }
        self._converters = {sensor: VideoReformatter() for sensor in self._sources}
        self._pairing = Pairing[av.VideoFrame](
            self._sources, settings.max_skew_ms / 1000, settings.ir_delay_ms / 1000
        )
        self._due = 0.0
        self._scene = Scene(settings)
        # Its own, so that a client that posts under this name does not disturb it.
        self._memories = Memories()
        self._pairs = 0
        self._tried: deque[float] = deque(maxlen=20)
        self._outcome: Sighting | str | None = None
        """Of the last pair: what was seen, or what went wrong."""

    def start(self, pipeline: Pipeline, phase: float) -> None:
        """`phase`, from 0 to 1, keeps the cameras from all wanting the engine at once."""
        self._due = time.monotonic() + phase / self.settings.fps
        recordings = [each for each in self._inputs.values() if isinstance(each, Recording)]
        start, length = time.monotonic(), max((each.length for each in recordings), default=0)
        for recording in recordings:
            recording.start, recording.length = start, length
        for source in self._sources.values():
            threading.Thread(target=source.read_until, args=[self._stopped], daemon=True).start()
        threading.Thread(target=self._watch, args=[pipeline], daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self.feed.end()

    @property
    def latest(self) -> Sighting | None:
        outcome = self._outcome
        return outcome if isinstance(outcome, Sighting) and not self._is_silent() else None

    def state(self) -> CameraState:
        state = CameraState(
            name=self.name,
            status=self._status(),
            error=outcome if isinstance(outcome := self._outcome, str) else None,
            pairs=self._pairs,
            sources={sensor: source.state() for sensor, source in self._sources.items()},
            zones=self.settings.zones,
        )
        if latest := self.latest:
            event, tried = latest.event, self._tried.copy()
            state.fps = round((len(tried) - 1) / max(tried[-1] - tried[0], 1e-9), 1)
            state.delay_ms, state.skew_ms = event.delay_ms, event.skew_ms
            state.sensors = {sensor: each.status for sensor, each in event.sensors.items()}
            state.occupancy = event.occupancy
        return state

    def _is_silent(self) -> bool:
        patience = _SILENT_AFTER_S + 1 / self.settings.fps
        return not self._tried or time.monotonic() - self._tried[-1] > patience

    def _status(self) -> CameraStatus:
        if latest := self.latest:
            whole = all(latest.event.sensors[sensor].status == "ok" for sensor in self._sources)
            return "live" if whole else "degraded"
        if not self._is_silent():
            return "failing"
        never_came = not self._tried and not all(s.state().error for s in self._sources.values())
        return "connecting" if never_came else "offline"

    def _watch(self, pipeline: Pipeline) -> None:
        while not self._stopped.is_set():
            self._news.wait(_TICK_S)
            self._news.clear()
            try:
                if pair := self._pair_that_is_due():
                    self._publish(self._sight(pair, pipeline))
            except Exception as error:  # the next pair may be better
                if str(error) != self._outcome:
                    unforeseen = not isinstance(error, IcfusionError)
                    log.warning("cameras.%s: %s", self.name, error, exc_info=unforeseen)
                self._outcome = str(error)
                self._tried.append(time.monotonic())
            if self._broker and not self._stopped.is_set():
                self._broker.publish_status(self.name, self._status())

    def _pair_that_is_due(self) -> Paired[av.VideoFrame] | None:
        for sensor, source in self._sources.items():
            for moment, frame in source.decoded():
                self._pairing.add(sensor, moment, frame)
        now, period = time.monotonic(), 1 / self.settings.fps
        # A pair that comes early is dropped and not kept, since the next will be fresher.
        if (pair := self._pairing.take()) is None or now < self._due:
            return None
        self._due += period * max(1, (now - self._due) // period)  # whole periods keep the phase
        return pair

    def _publish(self, sighting: Sighting) -> None:
        self._outcome = sighting
        self._tried.append(time.monotonic())
        self._pairs += 1
        text = sighting.event.model_dump_json()
        self.feed.publish(text)
        if self._broker:
            self._broker.publish_event(self.name, sighting.event, text)

    def _sight(self, pair: Paired[av.VideoFrame], pipeline: Pipeline) -> Sighting:
        pixels = {}
        for sensor, frame in pair.frames.items():
            self._sources[sensor].used += 1
            pixels[sensor] = pixels_of(frame, self._converters[sensor])
        rgb, ir = pixels.get("rgb"), pixels.get("ir")

        detector = pipeline.detector
        threshold = detector.threshold_of(self.settings)
        captured = datetime.fromtimestamp(time.time() - (time.monotonic() - pair.time), UTC)
        options = Options(
            camera=self.name,
            threshold=FAINT_SHARE * threshold,
            frame_id=str(self._pairs + 1),
            captured_at=captured.isoformat(timespec="milliseconds"),
        )
        job = detector.prepare(rgb, ir, options, self._memories)
        result = pipeline.in_turn(self.name, detector, job).result()
        detections, zone_events = self._scene.follow(pair.time, result, threshold)
        answer: dict[str, Any] = dict(result, detections=detections)
        event = Event(
            **answer,
            zone_events=zone_events,
            occupancy=self._scene.zones.occupancy(),
            skew_ms=None if pair.skew is None else round(1000 * pair.skew, 1),
            delay_ms=round(1000 * (time.monotonic() - pair.time), 1),
        )
        return Sighting(event, rgb, ir)
