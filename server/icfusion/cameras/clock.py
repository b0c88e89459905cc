"""When a frame was taken."""

import time
from typing import NamedTuple

_EPOCH = time.time() - time.monotonic()


def now() -> float:
    """Unix time that never steps, for frames that come with no time of their own."""
    return _EPOCH + time.monotonic()


class Stamp(NamedTuple):
    """What a client says of a frame."""

    frame_id: str | None = None
    captured_at: float | None = None
    """Seconds, on the camera's clock."""
