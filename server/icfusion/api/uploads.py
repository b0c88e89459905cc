"""Reading bodies, within one limit for each and one for all together. Nothing touches the disk."""

import asyncio
import time
from dataclasses import dataclass, field

from fastapi import HTTPException, Request

from icfusion.errors import BusyError, TooLargeError
from icfusion.serving.ledger import Account, Ledger

MAX_BODY_BYTES = 32 << 20

_ALL_BODIES_BYTES = 8 * MAX_BODY_BYTES
_SMALL_BYTES = 2 << 20
_TIMEOUT_S = 30.0
_STALLED_AFTER_S = 1.0
_LOOK_EVERY_S = 0.1
_LOOKS_FOR_ROOM = 3


@dataclass(eq=False)
class Body:
    chunks: list[bytes] = field(default_factory=list)
    size: int = 0
    began: float = field(default_factory=time.monotonic)

    @property
    def is_small(self) -> bool:
        return self.size <= _SMALL_BYTES


class Uploads:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._unfinished: dict[Body, asyncio.Timeout] = {}
        self._next_look: asyncio.TimerHandle | None = None

    async def read(self, request: Request) -> Body:
        """It counts against the limit until it is released."""
        _check_size(int(request.headers.get("content-length", 0)))
        if request.headers.get("content-encoding", "identity") != "identity":
            raise HTTPException(415, "Content-Encoding: compressed bodies are not taken")
        body = Body()
        try:
            async with asyncio.timeout(_TIMEOUT_S) as self._unfinished[body]:
                self._look_later()
                await self._receive(request, body)
        except BaseException as error:
            self.release(body)
            if isinstance(error, TimeoutError):
                detail = f"body: still not received after {time.monotonic() - body.began:.0f} s"
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            raise
        finally:
            del self._unfinished[body]
        return body

    def release(self, body: Body) -> None:
        body.chunks.clear()
        self._ledger.add(Account.UPLOADED_BYTES, -body.size)

    async def _receive(self, request: Request, body: Body) -> None:
        while (message := await request.receive())["type"] == "http.request":
            # Counted as they come, so that a client that only promises holds nothing.
            body.chunks.append(chunk := message.get("body", b""))
            body.size += len(chunk)
            self._ledger.add(Account.UPLOADED_BYTES, len(chunk))
            _check_size(body.size)
            if self._is_overdrawn():
                await self._wait_for_room()
            if not message.get("more_body"):
                return
        raise HTTPException(400, "body: the client hung up")

    def _is_overdrawn(self) -> bool:
        return self._ledger.total(Account.UPLOADED_BYTES) > _ALL_BODIES_BYTES

    async def _wait_for_room(self) -> None:
        for _ in range(_LOOKS_FOR_ROOM):
            await asyncio.sleep(_LOOK_EVERY_S)
            if not self._is_overdrawn():
                return
        raise BusyError("the server holds as many uploads as it can")

    def _look_later(self) -> None:
        if self._next_look is None and self._unfinished:
            self._next_look = asyncio.get_running_loop().call_later(_LOOK_EVERY_S, self._look)

    def _look(self) -> None:
        """When memory is short, each worker's largest stalled upload gives way."""
        before = time.monotonic() - _STALLED_AFTER_S
        unfinished = self._unfinished.items()
        stalled = [
            body for body, limit in unfinished if body.began < before and not limit.expired()
        ]
        if stalled and self._is_overdrawn():
            self._unfinished[max(stalled, key=lambda body: body.size)].reschedule(0)
        self._next_look = None
        self._look_later()


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError("body", f"over the limit of {MAX_BODY_BYTES >> 20} MiB")
