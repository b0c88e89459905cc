"""A limit on the memory that threads spend at one time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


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
