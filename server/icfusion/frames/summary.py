"""The few kilobytes of a measured pair that its camera's owner needs."""

import zlib
from typing import NamedTuple

import cv2
import numpy as np

from icfusion.frames.decode import Picture, Pixels
from icfusion.frames.measure import Measurement, Status
from icfusion.frames.names import Sensor
from icfusion.frames.thermal import TELEMETRY_ROWS, Levels, to_8_bits

THUMBNAIL = (48, 36)
_CHECKED_PIXELS = 20_000


class Fingerprint(NamedTuple):
    """Enough of a frame to tell whether it is a repeat, and whether its scene moved."""

    checksum: int
    thumbnail: bytes
    """Grey pixels. Bytes cross a process boundary far faster than an array does."""

    def pixels(self) -> Picture:
        return np.frombuffer(self.thumbnail, np.uint8).reshape(THUMBNAIL[::-1])


class Summary(NamedTuple):
    statuses: dict[Sensor, Status]
    fingerprints: dict[Sensor, Fingerprint]
    """Of the sensors that are `ok`."""
    levels: Levels | None


def summarise(measured: Measurement) -> Summary:
    fingerprints: dict[Sensor, Fingerprint] = {}
    if rgb := measured.rgb:
        grey = cv2.cvtColor(_shrunk(rgb.view), cv2.COLOR_RGB2GRAY)
        fingerprints["rgb"] = Fingerprint(_checksum(rgb.decoded), grey.tobytes())
    if ir := measured.ir:
        grey = to_8_bits(_shrunk(ir.repaired), ir.levels.low, ir.levels.high)
        fingerprints["ir"] = Fingerprint(_checksum(ir.decoded), grey.tobytes())
    return Summary(measured.statuses, fingerprints, ir.levels if ir else None)


def _checksum(decoded: Pixels) -> int:
    """A live sensor's noise changes these rows. Telemetry is left out: it counts on regardless."""
    step = max(1, decoded.shape[0] * decoded.shape[1] // _CHECKED_PIXELS)
    return zlib.crc32(decoded[TELEMETRY_ROWS:-TELEMETRY_ROWS:step].tobytes())


def _shrunk(pixels: Pixels) -> Pixels:
    """Each cell is the mean of 16 pixels, which costs a tenth of the mean of all."""
    width, height = THUMBNAIL
    return cv2.resize(cv2.resize(pixels, (2 * width, 2 * height)), THUMBNAIL)
