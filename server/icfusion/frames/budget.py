"""What full-sized frames cost in memory, between their decoding and their shrinking."""

from icfusion.frames.decode import Frame

DECODED_BYTES = 1 << 30
"""The limit for all frames together."""

_WORKING_COPIES = 4


def working_bytes(*frames: Frame | None) -> int:
    return _WORKING_COPIES * sum(f.size[0] * f.size[1] * f.bytes_per_pixel for f in frames if f)
