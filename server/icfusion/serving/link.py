"""Calls between two of the server's own processes, over a socket that nobody else has."""

import asyncio
import itertools
import logging
import pickle
import socket
import struct
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, cast

from icfusion._tasks import start_task
from icfusion.errors import BusyError, IcfusionError

log = logging.getLogger(__name__)

_LENGTH = struct.Struct("I")
_CALL, _NOTICE, _CANCEL, _RESULT, _ERROR = range(5)


class Link(asyncio.Protocol):
    """Each side may call the `async` methods of the other's `targets`."""

    def __init__(self, targets: Mapping[str, object]) -> None:
        self._targets = targets
        self._loop = asyncio.get_running_loop()
        self.closed = asyncio.Event()
        self._numbers = itertools.count()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._outbox: list[tuple[int, int, Any]] = []
        self._inbox = bytearray()

    async def connect(self, connection: socket.socket) -> None:
        await self._loop.create_unix_connection(lambda: self, sock=connection)

    async def call(self, target: str, method: str, *arguments: object) -> Any:
        """Cancelling it cancels the work on the other side."""
        if self.closed.is_set():
            raise BusyError("the process at the other end has stopped")
        number = next(self._numbers)
        self._asked[number] = answer = self._loop.create_future()
        self._send(_CALL, number, (target, method, arguments))
        try:
            return await answer
        except asyncio.CancelledError:
            self._send(_CANCEL, number, None)
            raise
        finally:
            del self._asked[number]

    def notify(self, target: str, method: str, *arguments: object) -> None:
        """A call whose answer is of no interest."""
        self._send(_NOTICE, next(self._numbers), (target, method, arguments))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        for task in self._serving.values():
            task.cancel()
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(BusyError("the process at the other end has stopped"))

    def data_received(self, data: bytes) -> None:
        inbox = self._inbox
        inbox += data
        while len(inbox) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(inbox)[0]
            if len(inbox) < end:
                return
            messages = pickle.loads(inbox[_LENGTH.size : end])
            del inbox[:end]
            for message in messages:
                self._receive(*message)

    def _receive(self, kind: int, number: int, content: Any) -> None:
        if kind in (_CALL, _NOTICE):
            task = start_task(self._serve(kind, number, *content))
            if not task.done():
                self._serving[number] = task
        elif kind == _CANCEL:
            if number in self._serving:
                self._serving[number].cancel()
        elif (answer := self._asked.get(number)) and not answer.done():
            (answer.set_result if kind == _RESULT else answer.set_exception)(content)

    async def _serve(
        self, kind: int, number: int, target: str, method: str, arguments: tuple[object, ...]
    ) -> None:
        try:
            reply = _RESULT, await getattr(self._targets[target], method)(*arguments)
        except IcfusionError as error:
            reply = _ERROR, error
        except Exception as error:  # a library's own kind may not survive the crossing
            log.exception("%s.%s failed", target, method)
            reply = _ERROR, RuntimeError(str(error))
        finally:
            self._serving.pop(number, None)
        if kind == _CALL:
            self._send(reply[0], number, reply[1])

    def _send(self, kind: int, number: int, content: object) -> None:
        """All messages of one turn of the loop go in one write."""
        if not self._outbox:
            self._loop.call_soon(self._flush)
        self._outbox.append((kind, number, content))

    def _flush(self) -> None:
        messages, self._outbox = self._outbox, []
        if not self._transport.is_closing():
            content = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
            self._transport.write(_LENGTH.pack(len(content)) + content)


class _Proxy:
    def __init__(self, call: Callable[..., Awaitable[Any]], target: str) -> None:
        self._call, self._target = call, target

    def __getattr__(self, method: str) -> Callable[..., Awaitable[Any]]:
        return partial(self._call, self._target, method)


def proxy(call: Callable[..., Awaitable[Any]], target: str) -> Any:
    """Stands for an object in another process. Only its `async` methods can be used."""
    return _Proxy(call, target)
