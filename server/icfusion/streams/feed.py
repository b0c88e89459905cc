"""One camera's events, from its thread to any number of readers on an event loop."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from icfusion.errors import BusyError

MOST_READERS = 100
BACKLOG = 64

Inbox = asyncio.Queue[str | None]
"""Events as JSON, and None after the last."""


class Feed:
    """Publishing never waits. A reader that falls behind loses its oldest events."""

    def __init__(self) -> None:
        self._readers: dict[Inbox, asyncio.AbstractEventLoop] = {}
        self._ended = False

    def check_room(self) -> None:
        if len(self._readers) >= MOST_READERS:
            raise BusyError(f"camera: it has {MOST_READERS} readers already")

    @contextmanager
    def subscription(self) -> Iterator[Inbox]:
        inbox = Inbox(BACKLOG)
        self._readers[inbox] = asyncio.get_running_loop()
        if self._ended:
            inbox.put_nowait(None)
        try:
            yield inbox
        finally:
            del self._readers[inbox]

    def publish(self, event: str | None) -> None:
        for inbox, loop in self._readers.copy().items():
            with suppress(RuntimeError):  # its loop has closed
                loop.call_soon_threadsafe(_deliver, inbox, event)

    def end(self) -> None:
        self._ended = True
        self.publish(None)


def _deliver(inbox: Inbox, event: str | None) -> None:
    if inbox.full():
        inbox.get_nowait()
    inbox.put_nowait(event)
