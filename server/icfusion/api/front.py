"""What the routes share: the rest of the server, and the admission of work."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from fastapi import HTTPException, Request

from icfusion._tasks import start_task
from icfusion.api.uploads import Body, Uploads
from icfusion.errors import BusyError
from icfusion.serving.core import Core
from icfusion.serving.ledger import Account
from icfusion.serving.settings import Settings

if TYPE_CHECKING:  # a worker has only proxies of these, and need not load their libraries
    from icfusion.events.outlets import Outlets
    from icfusion.serving.service import Service
    from icfusion.serving.site import Site


class Front:
    def __init__(
        self, settings: Settings, core: Core, site: Site, outlets: Outlets, service: Service
    ) -> None:
        self.settings, self.core = settings, core
        self.site, self.outlets, self.service = site, outlets, service
        self._uploads = Uploads(core.ledger)

    @asynccontextmanager
    async def admitted(
        self, request: Request, deadline_ms: float | None = None
    ) -> AsyncIterator[Body]:
        """A request's body. The block is cancelled at the deadline, or if the client hangs up."""
        ledger, deadline_s = self.core.ledger, self._deadline_s(deadline_ms)
        self._check_room(ledger.total(Account.QUEUED_VIEWS), deadline_s)
        body = await self._uploads.read(request)
        # Only now does it take a place, so that slow uploads cannot fill the queue. It adds
        # before it looks, so that two workers cannot both get the last one.
        ledger.add(Account.QUEUED_VIEWS, 1)
        hanging_up = None
        try:
            self._check_room(ledger.total(Account.QUEUED_VIEWS) - 1, deadline_s)
            async with asyncio.timeout(deadline_s) as limit:
                hanging_up = start_task(_expire_on_hang_up(request, limit))
                yield body
        except TimeoutError:
            if hanging_up and hanging_up.done():
                raise HTTPException(400, "the client hung up") from None
            if deadline_s < self.settings.deadline:
                raise HTTPException(408, "deadline_ms: no answer in that time") from None
            raise BusyError(f"no answer within the deadline of {deadline_s:g} s") from None
        finally:
            if hanging_up:
                hanging_up.cancel()
            ledger.add(Account.QUEUED_VIEWS, -1)
            self._uploads.release(body)

    def queue_limit(self, deadline_ms: float | None = None) -> int:
        """How many views may wait: `max_queue`, or as many as the engines do by the deadline."""
        each_s = max(1, self.core.ledger.total(Account.ENGINE_MICROSECONDS)) / 1e6
        return min(self.settings.max_queue, int(self._deadline_s(deadline_ms) / each_s))

    def _deadline_s(self, deadline_ms: float | None) -> float:
        return min(self.settings.deadline, math.inf if deadline_ms is None else deadline_ms / 1000)

    def _check_room(self, ahead: int, deadline_s: float) -> None:
        self.core.snapshot.ready()
        if ahead >= self.settings.max_queue:
            raise BusyError("the queue is full")
        if ahead * self.core.ledger.total(Account.ENGINE_MICROSECONDS) > 1e6 * deadline_s:
            raise BusyError(f"the queue is longer than the deadline of {deadline_s:g} s")


async def _expire_on_hang_up(request: Request, limit: asyncio.Timeout) -> None:
    await request.receive()  # the body has been read, so this can only say that the client has gone
    if not limit.expired():
        limit.reschedule(0)
