"""Sharing connections among the workers.

Cameras keep theirs open. Left to an event loop, the first worker to wake would take all that wait.
"""

import asyncio
import socket
from contextlib import suppress

from icfusion.api.http import HttpServer
from icfusion.serving.ledger import Account, Ledger
from icfusion.serving.tasks import start_task

_GIVE_WAY_S = 0.02


class Acceptor:
    """It takes a connection at once if no worker has fewer, or else if no other has taken it."""

    def __init__(self, listener: socket.socket, http: HttpServer, ledger: Ledger) -> None:
        self._listener, self._http, self._ledger = listener, http, ledger
        self._loop = asyncio.get_running_loop()
        self._opening: set[asyncio.Task[None]] = set()
        self._second_look: asyncio.TimerHandle | None = None
        listener.setblocking(False)
        self._loop.add_reader(listener, self._on_caller)

    def close(self) -> None:
        if self._second_look:
            self._second_look.cancel()
        self._loop.remove_reader(self._listener)
        self._listener.close()

    def _on_caller(self) -> None:
        if self._count() <= self._ledger.least_of_workers(Account.CONNECTIONS):
            self._accept()
        else:
            self._loop.remove_reader(self._listener)
            self._second_look = self._loop.call_later(_GIVE_WAY_S, self._look_again)

    def _look_again(self) -> None:
        self._loop.add_reader(self._listener, self._on_caller)
        self._accept()

    def _accept(self) -> None:
        with suppress(OSError):  # another worker was quicker
            opening = start_task(self._http.adopt(self._listener.accept()[0]))
            self._opening.add(opening)
            opening.add_done_callback(self._opening.discard)
            self._count()

    def _count(self) -> int:
        count = len(self._http.server_state.connections) + len(self._opening)
        self._ledger.set(Account.CONNECTIONS, count)
        return count
