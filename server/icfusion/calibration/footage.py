"""Pairs for a calibration from two videos or a live camera. This needs the `video` extra."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from icfusion.calibration.shots import Shot, spread_over
from icfusion.cameras.camera import Camera
from icfusion.errors import CalibrationError
from icfusion.frames.names import Sensor
from icfusion.frames.pixels import Pixels
from icfusion.frames.video import Video, paired, pixels_of
from icfusion.sources.inputs import Recording, inputs_at
from icfusion.sources.pairing import Pairing
from icfusion.sources.source import Source

_PATIENCE_S = 20.0
_TICK_S = 0.1


def from_videos(rgb: Path, ir: Path, seconds: float) -> Iterator[Shot]:
    videos = Video(rgb, "rgb"), Video(ir, "ir")
    seconds = min(seconds, *(video.seconds or seconds for video in videos))
    return spread_over(seconds, paired(*videos))


def from_sources(camera: Camera, folder: Path, seconds: float) -> Iterator[Shot]:
    """`folder` is where the sources' file names are counted from."""
    inputs = inputs_at(camera.sources, camera.source_options, folder, camera.fps)
    Recording.start_together(inputs.values())
    news, stopped = threading.Event(), threading.Event()
    sources = {sensor: Source(sensor, opened, news.set) for sensor, opened in inputs.items()}
    for source in sources.values():
        threading.Thread(target=source.read_until, args=[stopped], daemon=True).start()
    try:
        yield from spread_over(seconds, _live_pairs(camera, sources, news))
    finally:
        stopped.set()


def _live_pairs(
    camera: Camera, sources: dict[Sensor, Source], news: threading.Event
) -> Iterator[tuple[float, Pixels, Pixels]]:
    pairing = Pairing[av.VideoFrame](sources, camera.max_skew_ms / 1000, camera.ir_delay_ms / 1000)
    converters = {sensor: VideoReformatter() for sensor in sources}
    first, deadline = None, time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        news.wait(_TICK_S)
        news.clear()
        for sensor, source in sources.items():
            for moment, frame in source.decoded():
                pairing.add(sensor, moment, frame)
        if (pair := pairing.take()) and pair.skew is not None:
            first, deadline = first or pair.time, time.monotonic() + _PATIENCE_S
            pixels = {key: pixels_of(frame, converters[key]) for key, frame in pair.frames.items()}
            yield pair.time - first, pixels["rgb"], pixels["ir"]
    faults = [f"{key}: {error}" for key, each in sources.items() if (error := each.state().error)]
    raise CalibrationError(
        f"no pair came for {_PATIENCE_S:.0f} s. "
        + ("; ".join(faults) or "The frames may be further apart in time than max_skew_ms")
    )
