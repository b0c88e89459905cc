"""What full-sized frames cost in memory, between their decoding and their shrinking."""

from icfusion.errors import TooLargeError
from icfusion.frames.decode import Frame

DECODED_BYTES = 1 << 30
"""The limit for all frames together."""

_WORKING_COPIES = 4
# Two RGB frames of the largest size. Inflating a TIFF of one strip takes three times its bytes.
MOST_BYTES_A_PAIR = 300_000_000


def working_bytes(*frames: Frame | None) -> int:
    """Of one pair. Raises TooLargeError for a pair that could not stay within the limit."""
    decoded = sum(f.size[0] * f.size[1] * f.bytes_per_pixel for f in frames if f)
    if decoded > MOST_BYTES_A_PAIR:
        raise TooLargeError(
            ", ".join(frame.field for frame in frames if frame),
            f"decoding would take {decoded // 10**6} MB, which is over the limit of "
            f"{MOST_BYTES_A_PAIR // 10**6} MB. Send fewer pixels, or fewer bits a pixel",
        )
    return _WORKING_COPIES * decoded
