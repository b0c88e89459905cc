"""The one EXIF tag that changes how a frame is read."""

import struct

EXIF_PREFIX = b"Exif\0\0"

_ORIENTATION_TAG = 0x0112
_ENTRY_BYTES = 12
_MOST_ENTRIES = 256


def orientation_in(exif: bytes | memoryview) -> int:
    """1 is upright. Viewers show a frame with broken tags as it is, and so do we."""
    tags = exif[len(EXIF_PREFIX) :] if exif[: len(EXIF_PREFIX)] == EXIF_PREFIX else exif
    order = "<" if tags[:2] == b"II" else ">"
    try:
        (directory,) = struct.unpack_from(f"{order}4xI", tags)
        (count,) = struct.unpack_from(f"{order}H", tags, directory)
        for index in range(min(count, _MOST_ENTRIES)):
            start = directory + 2 + index * _ENTRY_BYTES
            tag, value = struct.unpack_from(f"{order}H6xH", tags, start)
            if tag == _ORIENTATION_TAG:
                return int(value)
    except struct.error:
        pass
    return 1
