"""Keeping one camera's pairs in order, though any worker and any engine may finish first."""

import asyncio
import itertools
from contextlib import suppress

PATIENCE_S = 2.0
"""How long a finished pair waits for an earlier one, whose worker may have died."""

_numbers = itertools.count()  # of all cameras, so that a camera made anew knows no old turn


class Turns:
    def __init__(self) -> None:
        self._open: dict[int, asyncio.Future[None] | None] = {}
        """Oldest first. One that waits has a future, which is set when it is the oldest."""

    def take(self) -> int:
        self._open[turn := next(_numbers)] = None
        return turn

    async def wait_for(self, turn: int) -> bool:
        """Until all earlier turns have ended. False if a later one has given up on this one."""
        if turn in self._open and next(iter(self._open)) != turn:
            self._open[turn] = called = asyncio.get_running_loop().create_future()
            with suppress(TimeoutError):
                await asyncio.wait_for(called, PATIENCE_S)
            for earlier in [each for each in self._open if each < turn]:
                self.end(earlier)
        return turn in self._open

    def end(self, turn: int) -> None:
        for called in (self._open.pop(turn, None), next(iter(self._open.values()), None)):
            if called and not called.done():
                called.set_result(None)
