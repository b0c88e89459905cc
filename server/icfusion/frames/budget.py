"""One limit on the memory that all threads spend on full-sized frames."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from icfusion.frames.decode import Frame

DECODED_BYTES = 1 << 30
"""What frames may take up, all together, between their decoding and their shrinking."""

_WORKING_COPIES = 4


class ByteBudget:
    def __init__(self, limit: int) -> None:
        self._limit = self._free = limit
        self._turn = threading.Lock()
        self._freed = threading.Condition()

    @contextmanager
    def spending(self, amount: int) -> Iterator[None]:
        """Wait for room. Work larger than the whole budget runs alone."""
        amount = min(amount, self._limit)
        # Only the first in line waits for room, so that small frames cannot starve a large one.
        with self._turn, self._freed:
            self._freed.wait_for(lambda: self._free >= amount)
            self._free -= amount
        try:
            yield
        finally:
            with self._freed:
                self._free += amount
                self._freed.notify()


_BUDGET = ByteBudget(DECODED_BYTES)


def room_for(*frames: Frame | None) -> AbstractContextManager[None]:
    decoded = sum(f.size[0] * f.size[1] * f.bytes_per_pixel for f in frames if f)
    return _BUDGET.spending(_WORKING_COPIES * decoded)
