"""JPEG files: the segments of the header, and the picture through libjpeg-turbo.

Pillow reads the same header, but parses every table and tag in it, in Python.
"""

import math
import re
import struct
from collections.abc import Callable

import simplejpeg

from icfusion.frames.exif import EXIF_PREFIX, orientation_in
from icfusion.frames.pixels import Picture

JPEG_MAGIC = b"\xff\xd8\xff"
APP1, APP3 = 0xE1, 0xE3

_START_OF_IMAGE, _END_OF_IMAGE = b"\xff\xd8", b"\xff\xd9"
_START_OF_SCAN = 0xDA
_STARTS_OF_FRAME = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# A marker that opens a segment, and that segment's length, which counts its own two bytes.
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]..", re.DOTALL)
_MOST_SEGMENTS = 1000  # a raw thermal layer takes up to 256
_MOST_SHRINK = 8
_HARMLESS_QUIRKS = ("extraneous bytes", "Invalid SOS parameters", "JFIF revision", "Adobe color")


class Jpeg:
    """Raises ValueError where the header is not whole."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._segments: list[tuple[int, int, int]] = []  # marker, start and end
        self._has_spare_bytes = False
        self.orientation = 1
        end, frame = len(_START_OF_IMAGE), None
        for _ in range(_MOST_SEGMENTS):
            if not (found := _SEGMENT.search(data, end)):
                raise ValueError("the JPEG file is cut short")
            start = found.start()
            self._has_spare_bytes |= start > end
            marker, end = (
                data[start + 1],
                start + 2 + max(2, data[start + 2] << 8 | data[start + 3]),
            )
            if marker == _START_OF_SCAN:
                break
            self._segments.append((marker, start, end))
            if marker in _STARTS_OF_FRAME and frame is None:
                frame = struct.unpack_from(">5xHHB", data, start)
            elif (
                marker == APP1 and self.orientation == 1 and data.startswith(EXIF_PREFIX, start + 4)
            ):
                self.orientation = orientation_in(memoryview(data)[start + 4 : end])
        else:
            raise ValueError(f"the JPEG header has over {_MOST_SEGMENTS} segments")
        if frame is None:
            raise ValueError("the JPEG header gives no size")
        self._scan = start
        height, width, self._channels = frame
        self.size: tuple[int, int] = width, height
        """As stored."""

    def contents(self, marker: int, prefix: bytes = b"") -> list[bytes]:
        """What follows `prefix` in each segment of this kind that starts with it."""
        return [
            self._data[start + 4 + len(prefix) : end]
            for found, start, end in self._segments
            if found == marker and self._data.startswith(prefix, start + 4, end)
        ]

    def decode(self, shrink: int) -> Picture:
        data = self._data
        if self._has_spare_bytes:
            # libjpeg-turbo reports only its first complaint, and this one would hide lost pixels.
            segments = (data[start:end] for _, start, end in self._segments)
            data = b"".join([_START_OF_IMAGE, *segments, data[self._scan :]])
        # Only powers of two have SIMD kernels.
        factor = min(_MOST_SHRINK, 1 << (shrink.bit_length() - 1))
        width, height = (math.ceil(side / factor) for side in self.size)
        colours = "GRAY" if self._channels == 1 else "RGB"
        decode: Callable[..., Picture] = simplejpeg.decode_jpeg
        try:
            return decode(data, colours, min_width=width, min_height=height)
        except ValueError as error:
            # Cameras pad their frames and bend their headers. Other complaints mean lost pixels.
            if not any(quirk in str(error) for quirk in _HARMLESS_QUIRKS):
                raise
        if self._data.find(_END_OF_IMAGE, self._scan) < 0:
            raise ValueError("the JPEG file is cut short")
        return decode(data, colours, min_width=width, min_height=height, strict=False)
