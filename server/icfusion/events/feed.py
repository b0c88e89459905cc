"""Each camera's newest events, for readers in any process. Publishing never waits."""

import asyncio
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field

from icfusion.errors import BusyError

MOST_READERS = 100
BACKLOG = 64
"""A reader that falls further behind loses its oldest events."""
WAIT_S = 5.0

_GONE_AFTER_S = 60.0  # such as a reader whose worker was killed


@dataclass
class _Reader:
    unread: deque[str] = field(default_factory=lambda: deque(maxlen=BACKLOG))
    news: asyncio.Event = field(default_factory=asyncio.Event)
    last_read: float = field(default_factory=time.monotonic)


class Feeds:
    def __init__(self) -> None:
        self._readers: defaultdict[str, dict[str, _Reader]] = defaultdict(dict)
        self._ended = False

    def wants(self, camera: str) -> bool:
        return bool(self._readers.get(camera))

    def publish(self, camera: str, text: str) -> None:
        for reader in self._readers[camera].values():
            reader.unread.append(text)
            reader.news.set()

    def join(self, camera: str, name: str) -> None:
        recent = time.monotonic() - _GONE_AFTER_S
        readers = {key: r for key, r in self._readers[camera].items() if r.last_read > recent}
        if len(readers) >= MOST_READERS:
            raise BusyError(f"camera: it has {MOST_READERS} readers already")
        self._readers[camera] = readers | {name: _Reader()}

    def leave(self, camera: str, name: str) -> None:
        self._readers[camera].pop(name, None)

    async def read(self, camera: str, name: str) -> list[str] | None:
        """The events since the last call, or none after `WAIT_S`. None at the feed's end."""
        reader = self._readers[camera].get(name)
        if reader is None or (self._ended and not reader.unread):
            return None
        with suppress(TimeoutError):
            await asyncio.wait_for(reader.news.wait(), WAIT_S)
        events, reader.last_read = list(reader.unread), time.monotonic()
        reader.unread.clear()
        reader.news.clear()
        return events

    def end(self) -> None:
        self._ended = True
        for readers in self._readers.values():
            for reader in readers.values():
                reader.news.set()
