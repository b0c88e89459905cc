"""FLIR's radiometric records: the sensor's counts, and the temperatures that they stand for.

ExifTool's table of FLIR tags documents the layout. Each record declares its own byte order.
"""

import io
import math
import struct
from typing import NamedTuple

import numpy as np
from PIL import Image

from icfusion.frames.pixels import MIN_SIDE, Pixels, decoded_by_opencv
from icfusion.frames.units import ABSOLUTE_ZERO

SEGMENT_PREFIX = b"FLIR\0"

_SEGMENT_HEADER = 3  # a version, this segment's number, and the last one's
_DIRECTORY = "20xIII"  # the format's version, the directory's start, its number of entries
_VERSIONS = range(100, 200)
_ENTRY = "H10xII12x"  # a record's kind, start and length
_MOST_ENTRIES = 1000
_RAW_IMAGE, _CAMERA_INFO = 0x01, 0x20
_RECORD_HEADER = 32
_LITTLE_ENDIAN_RECORD = b"\2\0"
_MOST_RAW_PIXELS = 4_000_000
# Grams of water in a cubic metre of saturated air: the logarithm, as a cubic in Celsius.
_SATURATION = (6.8455e-7, -2.7816e-4, 6.939e-2, 1.5587)


class _CameraInfo(NamedTuple):
    """Temperatures are in kelvin. The short names are FLIR's, for its Planck curve and air."""

    emissivity: float
    metres: float
    reflected: float
    air: float
    window: float
    window_transmission: float
    humidity: float
    r1: float
    b: float
    f: float
    alpha1: float
    alpha2: float
    beta1: float
    beta2: float
    x: float
    o: int
    r2: float


_CAMERA_INFO_LAYOUT = "32x6f4xf24x3f12x5f644xif"


def read_flir(segments: list[bytes]) -> tuple[Pixels, bool]:
    """The raw layer, and whether it is in Celsius: without a calibration it stays in counts.

    Raises ValueError where the records are damaged.
    """
    try:
        records = _records(b"".join(segment[_SEGMENT_HEADER:] for segment in segments))
        counts = _counts(records[_RAW_IMAGE])
    except (struct.error, KeyError, OSError, Image.DecompressionBombError) as error:
        raise ValueError("FLIR's records hold no whole raw image") from error
    try:
        record = records[_CAMERA_INFO]
        info = _CameraInfo(*struct.unpack_from(_order_of(record) + _CAMERA_INFO_LAYOUT, record))
        return _celsius(counts, info), True
    except struct.error, KeyError, ArithmeticError, ValueError:
        return counts, False


def _records(data: bytes) -> dict[int, memoryview]:
    order = ">" if struct.unpack_from(f">{_DIRECTORY}", data)[0] in _VERSIONS else "<"
    _, directory, count = struct.unpack_from(order + _DIRECTORY, data)
    records: dict[int, memoryview] = {}
    for index in range(min(count, _MOST_ENTRIES)):
        place = directory + index * struct.calcsize(order + _ENTRY)
        kind, start, length = struct.unpack_from(order + _ENTRY, data, place)
        records.setdefault(kind, memoryview(data)[start : start + length])
    return records


def _order_of(record: memoryview) -> str:
    return "<" if record[:2] == _LITTLE_ENDIAN_RECORD else ">"


def _counts(record: memoryview) -> Pixels:
    order, image = _order_of(record), bytes(record[_RECORD_HEADER:])
    width, height = struct.unpack_from(f"{order}2xHH", record)
    if min(width, height) < MIN_SIDE or width * height > _MOST_RAW_PIXELS:
        raise ValueError(f"no thermal sensor is {width}x{height}")
    if not image.startswith(b"\x89PNG"):
        counts = np.frombuffer(image, f"{order}u2", width * height)
        return counts.reshape(height, width).astype(np.uint16)
    header = Image.open(io.BytesIO(image), formats=["PNG"])
    if (header.size, header.mode) != ((width, height), "I;16"):
        raise ValueError("the raw image is not what its record says")
    # Most models write the PNG in the wrong byte order, some in the right one.
    counts = decoded_by_opencv(image)
    return min(counts, counts.byteswap(), key=lambda c: np.abs(np.diff(c.astype(np.int32))).sum())


def _celsius(counts: Pixels, info: _CameraInfo) -> Pixels:
    """Takes away what the air, a window and reflections add, as the camera's own display does."""

    def counts_at(kelvin: float) -> float:
        return info.r1 / (info.r2 * (math.exp(info.b / kelvin) - info.f)) - info.o

    humidity = info.humidity / 100 if info.humidity > 1 else info.humidity  # some give per cent
    water = math.sqrt(humidity * math.exp(np.polyval(_SATURATION, info.air + ABSOLUTE_ZERO)))
    path = math.sqrt(info.metres / 2)  # the window is taken to stand half way
    through_air = info.x * math.exp(-path * (info.alpha1 + info.beta1 * water))
    through_air += (1 - info.x) * math.exp(-path * (info.alpha2 + info.beta2 * water))

    # From the object to the lens, each layer passes a share and fills the rest with its own glow.
    gain, glow = 1.0, 0.0
    for share, kelvin in (
        (info.emissivity, info.reflected),
        (through_air, info.air),
        (info.window_transmission, info.window),
        (through_air, info.air),
    ):
        if share != 1:
            gain, glow = share * gain, share * glow + (1 - share) * counts_at(kelvin)
    with np.errstate(all="ignore"):
        signal = (counts - glow) / gain + info.o
        kelvins = (info.b / np.log(info.r1 / (info.r2 * signal) + info.f)).astype(np.float32)
    measured = (signal > 0) & np.isfinite(kelvins) & (kelvins > 0)
    if measured.mean() < 0.5:
        raise ValueError("the calibration does not fit the counts")
    # A clear sky can lie below the calibrated range.
    ends = np.where(signal > 0, kelvins[measured].max(), kelvins[measured].min())
    return np.where(measured, kelvins, ends) + np.float32(ABSOLUTE_ZERO)
