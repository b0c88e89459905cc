"""A live camera's frames to results. The network runs only on those that may hold news."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import av
from av.video.reformatter import VideoReformatter

from icfusion.cameras.attention import Attention, Interest
from icfusion.cameras.camera import Camera
from icfusion.cameras.registry import Sender
from icfusion.findings import Findings, Outcome
from icfusion.frames.alignment import Spot
from icfusion.frames.names import Sensor
from icfusion.frames.video import cells_of, pixels_of
from icfusion.options import Options
from icfusion.serving import pipeline
from icfusion.serving.core import Core
from icfusion.sources.pairing import Paired

_PRESSED_SHARE = 0.1
"""Of a camera's period. If pairs are held up so long, the engine has no time for close views."""
_SMOOTHING = 0.2


class Look(NamedTuple):
    pair: pipeline.Pair
    unchanged: Findings | None = None
    """What was found in the pair's frames, if those are earlier ones that still hold."""


class Lookout:
    """`prepare` does the pixel work, on the camera's own thread. `finish` runs on the loop."""

    def __init__(self, name: str, settings: Camera, attention: Attention) -> None:
        self._name, self._settings, self._attention = name, settings, attention
        self._converters = {sensor: VideoReformatter() for sensor in settings.sources}
        self._shrinkers = {sensor: VideoReformatter() for sensor in settings.sources}
        self._interest = Interest()
        self._last: Look | None = None
        self._pairs, self._held_up_s = 0, 0.0

    def prepare(self, paired: Paired[av.VideoFrame], model_id: str) -> Look:
        # An error on the way leaves it unset, and so the next pair is looked at.
        last, self._last = self._last, None
        holds = last and last.unchanged and last.unchanged.model["id"] == model_id
        spots = self._spots(paired.time, paired.frames, self._interest if holds else Interest())
        self._pairs += 1
        captured = datetime.fromtimestamp(time.time() - (time.monotonic() - paired.time), UTC)
        options = Options(
            camera=self._name,
            frame_id=str(self._pairs),
            captured_at=captured.isoformat(timespec="milliseconds"),
        )
        skew_ms = None if paired.skew is None else round(1000 * paired.skew, 1)
        pair = pipeline.Pair(None, None, options, "pulled", skew_ms=skew_ms, arrived=paired.time)
        if spots is None and last:
            return last._replace(pair=pair._replace(rgb=last.pair.rgb, ir=last.pair.ir))
        pixels = {s: pixels_of(frame, self._converters[s]) for s, frame in paired.frames.items()}
        if not spots or self._held_up_s * self._settings.fps > _PRESSED_SHARE:
            spots = []
        return Look(pair._replace(rgb=pixels.get("rgb"), ir=pixels.get("ir"), spots=spots))

    async def finish(self, core: Core, look: Look) -> Outcome:
        if look.unchanged:
            outcome = await pipeline.carry_on(core, look.pair, look.unchanged)
        else:
            outcome = await pipeline.detect(core, look.pair)
            self._note_timing(outcome.findings.timing_ms)
        self._interest = await core.cameras.interest_of(Sender(self._name, pulled=True))
        self._last = Look(look.pair, outcome.findings)
        return outcome

    def _note_timing(self, timing_ms: Mapping[str, float]) -> None:
        """A pair is held up by other cameras' views, and by its own if they outlast the period."""
        overrun_s = max(0, timing_ms["inference"] / 1000 - 1 / self._settings.fps)
        self._held_up_s += _SMOOTHING * (timing_ms["queue"] / 1000 + overrun_s - self._held_up_s)

    def _spots(
        self, time: float, frames: Mapping[Sensor, av.VideoFrame], interest: Interest
    ) -> list[Spot] | None:
        if not self._settings.motion:
            return []
        cells = {s: cells_of(frame, self._shrinkers[s]) for s, frame in frames.items()}
        return self._attention.spots(time, cells, interest)
