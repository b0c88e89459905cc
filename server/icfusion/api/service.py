"""What the routes share: the model's life, and the admission of work."""

import asyncio
import threading
import time
from collections.abc import Callable

from fastapi import HTTPException, Request

from icfusion.api.metrics import Metrics
from icfusion.api.model_watch import ModelWatch
from icfusion.api.settings import Settings
from icfusion.api.uploads import Uploads
from icfusion.detector import Detector, Job
from icfusion.errors import BackendError, BusyError
from icfusion.frames.memory import Memories
from icfusion.pipeline import Pipeline
from icfusion.results import Result
from icfusion.streams import Site

_LOOK_EVERY_S = 0.5


class Service:
    """It is live at once, and ready when `start` has loaded the model."""

    def __init__(
        self,
        settings: Settings,
        model: ModelWatch,
        site: Site | None = None,
        memories: Memories | None = None,
    ) -> None:
        self.settings, self.model, self.site = settings, model, site or Site()
        self.memories = Memories() if memories is None else memories
        self.metrics = Metrics(self.site)
        self.metrics.queue.set_function(lambda: self._in_hand)
        self.metrics.ready.set_function(lambda: self._pipeline is not None and not self.fault())
        self._uploads = Uploads(settings)
        self._pipeline: Pipeline | None = None
        self._in_hand = 0
        self._draining = threading.Event()

    def start(self) -> None:
        pipeline = Pipeline(self.model.load(), self.settings.engine_timeout_s, self.metrics.count)
        self.site.start(pipeline)
        self._pipeline = pipeline

    def supervise(self) -> None:
        """Swap in new models until the drain. Raises when an engine has stayed broken."""
        assert self._pipeline is not None
        last_sound = time.monotonic()
        while not self._draining.wait(_LOOK_EVERY_S):
            if detector := self.model.newer():
                self._pipeline.detector = detector
            if (fault := self.fault()) is None:
                last_sound = time.monotonic()
            elif time.monotonic() - last_sound > self.settings.engine_timeout_s:
                raise BackendError(f"{fault}, so the server has stopped, to be started afresh")

    def drain(self) -> None:
        """End what would never end by itself. Requests in hand are still answered."""
        self._draining.set()
        self.site.stop()

    def close(self) -> None:
        self.drain()
        if self._pipeline:
            self._pipeline.close()

    def fault(self) -> str | None:
        return self._pipeline.fault() if self._pipeline else None

    def check_live(self) -> None:
        if fault := self.fault():
            raise BusyError(fault)

    def ready(self) -> Pipeline:
        self.check_live()
        if self._pipeline is None:
            raise BusyError("the model is still loading")
        return self._pipeline

    async def detect(
        self,
        request: Request,
        prepare: Callable[[Detector, list[bytes]], Job],
        deadline_ms: float | None = None,
    ) -> Result:
        """`prepare` gets the request's body, on a decoding thread."""
        deadline_s = self.settings.deadline_s
        if deadline_ms is not None:
            deadline_s = min(deadline_s, deadline_ms / 1000)
        self._check_room(deadline_s)
        async with self._uploads.body_of(request) as body:
            # Only now does it take a place, so that slow uploads cannot fill the queue.
            pipeline = self._check_room(deadline_s)
            self._in_hand += 1
            try:
                work = asyncio.wrap_future(pipeline.submit(lambda using: prepare(using, body)))
                return await _while_wanted(work, request, deadline_s)
            except TimeoutError:
                if deadline_s < self.settings.deadline_s:
                    raise HTTPException(408, "deadline_ms: no answer in that time") from None
                raise BusyError(f"no answer within the deadline of {deadline_s:g} s") from None
            finally:
                self._in_hand -= 1

    def _check_room(self, deadline_s: float) -> Pipeline:
        pipeline = self.ready()
        if self._in_hand >= self.settings.max_queue:
            raise BusyError("the queue is full")
        if self._in_hand * pipeline.seconds_a_pair > deadline_s:
            raise BusyError(f"the queue is longer than the deadline of {deadline_s:g} s")
        return pipeline


async def _while_wanted(
    work: asyncio.Future[Result], request: Request, deadline_s: float
) -> Result:
    # The body has been read, so the next message can only say that the client has gone.
    hanging_up = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait(
            (work, hanging_up), timeout=deadline_s, return_when=asyncio.FIRST_COMPLETED
        )
        if work.done():
            return work.result()
        if hanging_up.done():
            raise HTTPException(400, "the client hung up")
        raise TimeoutError
    finally:
        work.cancel()
        hanging_up.cancel()
