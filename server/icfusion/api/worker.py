"""A worker process: it takes connections, decodes and renders, and asks the main one the rest."""

import asyncio
import mmap
import os
import signal
import socket
import sys

import uvloop

from icfusion._tasks import start_task
from icfusion.api.accepting import Acceptor
from icfusion.api.front import Front
from icfusion.api.http import HttpServer
from icfusion.serving.core import Core, Snapshot
from icfusion.serving.ledger import Ledger
from icfusion.serving.link import Link, proxy
from icfusion.serving.settings import Settings
from icfusion.serving.shared_views import ViewSender
from icfusion.serving.startup import start_process

_TALLY_EVERY_S = 1.0  # a killed worker loses the counts of this long


class Worker:
    """The main process calls its `async` methods, `start` first."""

    def __init__(self, number: int, listener: int, ledger: int, arena: int) -> None:
        """All but `number` are inherited file descriptors."""
        self._listener = socket.socket(fileno=listener)
        self.link = Link({"worker": self})
        self._core = Core(
            proxy(self.link.call, "cameras"),
            ViewSender(self.link, mmap.mmap(arena, 0)),
            Ledger(mmap.mmap(ledger, 0), number),
        )

    async def start(self, settings: Settings, snapshot: Snapshot) -> None:
        start_process(settings)
        self._core.snapshot = snapshot
        parts = (proxy(self.link.call, name) for name in ("site", "outlets", "reviews", "service"))
        self._http = HttpServer(Front(settings, self._core, *parts))
        start_task(self._serve())
        self._acceptor = Acceptor(self._listener, self._http, self._core.ledger)
        start_task(self._send_tallies())

    async def update(self, snapshot: Snapshot) -> None:
        self._core.snapshot = snapshot

    async def drain(self) -> None:
        if not self._http.should_exit:
            self._acceptor.close()
            self._http.drain()

    async def send_tally(self) -> None:
        if counts := self._core.tally.hand_over():
            self.link.notify("tally", "add", counts)

    async def _serve(self) -> None:
        try:
            await self._http.serve(sockets=[])
        finally:
            os._exit(0)

    async def _send_tallies(self) -> None:
        while True:
            await asyncio.sleep(_TALLY_EVERY_S)
            await self.send_tally()


async def _run(number: int, connection: int, *files: int) -> None:
    link = Worker(number, *files).link
    await link.connect(socket.socket(fileno=connection))
    await link.closed.wait()  # even `kill -9` closes it, so no worker outlives the server


if __name__ == "__main__":
    # A terminal and systemd signal every process. The main one says when to drain.
    for ignored in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ignored, signal.SIG_IGN)
    uvloop.new_event_loop().run_until_complete(_run(*map(int, sys.argv[1:])))
    os._exit(0)  # a thread may be deep in a large frame
