"""The few kilobytes of a measured pair that its camera's owner needs."""

import zlib
from typing import NamedTuple

import cv2
import numpy as np

from icfusion.frames.alignment import Alignment
from icfusion.frames.blank import OVERLAY_MARGIN
from icfusion.frames.decode import Pixels
from icfusion.frames.geometry import map_boxes, onto
from icfusion.frames.measure import Measurement, Status
from icfusion.frames.names import Sensor
from icfusion.frames.thermal import Levels, to_8_bits
from icfusion.frames.windows import WHOLE

CELLS = (48, 24)  # columns and rows of a thumbnail
_CHECKED_PIXELS = 20_000

Box = tuple[float, float, float, float]


class Fingerprint(NamedTuple):
    """Enough of the watched part of a frame to tell a repeat, and where its scene moved.

    Bytes cross a process boundary far faster than arrays do.
    """

    checksum: int
    thumbnail: bytes
    """Each cell's brightness."""
    samples: bytes
    """The lowest byte of one pixel in each cell, which noise changes too."""
    is_raw: bool
    """Whether it comes straight from a thermal sensor, so that no codec can have repeated it."""


class Summary(NamedTuple):
    statuses: dict[Sensor, Status]
    fingerprints: dict[Sensor, Fingerprint]
    """Of the sensors that are `ok`."""
    levels: Levels | None
    watched: Box
    """In RGB pixels: what both sensors see, less the rows where clocks and telemetry run on."""


def summarise(measured: Measurement) -> Summary:
    fingerprints: dict[Sensor, Fingerprint] = {}
    watched = _middle(_shared_view(measured.alignment))
    if rgb := measured.rgb:
        part = _part(rgb.view, watched)
        grey = cv2.cvtColor(_shrunk(part), cv2.COLOR_RGB2GRAY)
        fingerprints["rgb"] = _fingerprint(part, grey, is_raw=False)
    if ir := measured.ir:
        # Of its own frame, so that a repeat shows whether or not an RGB frame came.
        part = _part(ir.decoded, _middle(WHOLE))
        shrunk = _shrunk(_part(ir.repaired, _middle(WHOLE)))
        grey = to_8_bits(shrunk, ir.levels.low, ir.levels.high)
        fingerprints["ir"] = _fingerprint(part, grey, ir.is_raw)
    if placement := measured.alignment.rgb:
        x, y, right, bottom = placement.region
        x1, y1, x2, y2 = watched
        width, height = right - x, bottom - y
        watched = x + x1 * width, y + y1 * height, x + x2 * width, y + y2 * height
    return Summary(measured.statuses, fingerprints, ir.levels if ir else None, watched)


def _shared_view(alignment: Alignment) -> Box:
    """The part of the view that thermal covers, as fractions."""
    if alignment.ir is None or alignment.ir.homography is None:
        return WHOLE
    to_view = np.linalg.inv(alignment.ir.homography) @ onto(alignment.ir.region)
    x1, y1, x2, y2 = map_boxes(np.array([WHOLE]), to_view, (0, 0, 1, 1))[0].tolist()
    return x1, y1, x2, y2


def _middle(box: Box) -> Box:
    x1, y1, x2, y2 = box
    margin = OVERLAY_MARGIN * (y2 - y1)
    return x1, y1 + margin, x2, y2 - margin


def _part(pixels: Pixels, box: Box) -> Pixels:
    height, width = pixels.shape[:2]
    left, top = min(int(box[0] * width), width - 1), min(int(box[1] * height), height - 1)
    return pixels[
        top : max(int(box[3] * height), top + 1), left : max(int(box[2] * width), left + 1)
    ]


def _fingerprint(part: Pixels, grey: Pixels, is_raw: bool) -> Fingerprint:
    step = max(1, part.shape[0] * part.shape[1] // _CHECKED_PIXELS)
    rows = np.ascontiguousarray(part[::step])
    as_bytes = rows.view(np.uint8).reshape(*rows.shape[:2], -1)
    samples = cv2.resize(as_bytes, CELLS, interpolation=cv2.INTER_NEAREST)
    lowest = samples if samples.ndim == 2 else samples[..., 0]
    return Fingerprint(zlib.crc32(rows.data), grey.tobytes(), lowest.tobytes(), is_raw)


def _shrunk(pixels: Pixels) -> Pixels:
    """Each cell is the mean of 16 pixels, which costs a tenth of the mean of all."""
    return cv2.resize(cv2.resize(pixels, (2 * CELLS[0], 2 * CELLS[1])), CELLS)
