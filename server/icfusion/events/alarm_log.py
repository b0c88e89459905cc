"""All alarms in order, for readers who each go at their own pace: streams and webhooks."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from icfusion.alarms import Alarm
from icfusion.events.history import History

KEPT_IN_MEMORY = 10_000
_READ_AT_ONCE = 100


class AlarmLog:
    wants_pictures = False

    def __init__(self, last_id: int) -> None:
        self.history: History | None = None
        self.last_id = last_id
        self._recent: deque[Alarm] = deque()
        self._forgotten_id = last_id
        """Every alarm with a higher id is among the recent ones."""
        self._news = asyncio.Event()

    def alert(self, alarms: Sequence[Alarm], picture: bytes | None) -> None:
        self._recent += alarms
        self.last_id = alarms[-1].id
        while len(self._recent) > KEPT_IN_MEMORY:
            self._forgotten_id = self._recent.popleft().id
        self.wake()

    def wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    def has_lost(self, last_id: int) -> bool:
        return self.history is None and last_id < self._forgotten_id

    async def after(self, last_id: int, wait_s: float | None) -> list[Alarm]:
        """Some of those that follow, oldest first. If there are none yet, it waits."""
        history = self.history
        is_behind = history and last_id < max(self._forgotten_id, history.last_id_at_start)
        if history and is_behind and (stored := await history.after(last_id, _READ_AT_ONCE)):
            return stored
        return await self.recent_after(last_id, wait_s)

    async def recent_after(self, last_id: int, wait_s: float | None) -> list[Alarm]:
        """The same, from memory alone."""
        if not (self._recent and self._recent[-1].id > last_id):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), wait_s)
        newer = list(takewhile(lambda alarm: alarm.id > last_id, reversed(self._recent)))
        return newer[::-1][:_READ_AT_ONCE]
