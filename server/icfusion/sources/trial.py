"""Opening a source once, to see whether it works."""

import threading
import time
from pathlib import Path

from av.video.reformatter import VideoReformatter

from icfusion.errors import InputError
from icfusion.frames.names import Sensor
from icfusion.frames.pixels import Pixels
from icfusion.frames.video import pixels_of
from icfusion.sources.inputs import Recording, input_at
from icfusion.sources.source import Source

_PATIENCE_S = 15.0


def first_frame(address: str, sensor: Sensor, folder: Path) -> Pixels:
    """Its errors never quote the address. `folder` is where a file's name is counted from."""
    opened = input_at(address, sensor, {}, folder)
    Recording.start_together([opened])
    frames: list[Pixels] = []
    done, deadline = threading.Event(), time.monotonic() + _PATIENCE_S

    def decode() -> None:
        frames.extend(pixels_of(frame, VideoReformatter()) for _, frame in source.decoded())
        if frames or time.monotonic() > deadline:
            done.set()

    source = Source(f"A tested {sensor}_source", opened, decode)
    ending = source.read_once(done)
    if not frames:
        raise InputError(sensor, "no whole frame came in time" if done.is_set() else ending)
    return frames[0]
