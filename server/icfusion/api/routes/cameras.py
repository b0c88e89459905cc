"""The cameras file's cameras, and their results as they come."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, FastAPI
from fastapi.sse import EventSourceResponse, ServerSentEvent

from icfusion._tasks import start_task
from icfusion.api.front import Front
from icfusion.pictures import LiveView
from icfusion.serving.site_report import SiteReport

RECONNECT_AFTER_MS = 1000
PING = ServerSentEvent(comment="ping")
"""So that a silent camera does not look like a lost connection."""


def add_routes(app: FastAPI, front: Front) -> None:
    site = front.site

    @app.get("/cameras")
    async def cameras() -> SiteReport:
        """Each camera's state."""
        return await site.report()

    async def reader_of(name: str) -> AsyncIterator[str]:
        reader = await site.join_feed(name)
        try:
            yield reader
        finally:
            start_task(site.leave_feed(name, reader))

    @app.get("/cameras/{name:path}/events", response_class=EventSourceResponse)
    async def events(
        name: str, reader: Annotated[str, Depends(reader_of)]
    ) -> AsyncIterator[ServerSentEvent]:
        """Server-sent events: for each pair, a `/detect` answer with tracks and zones."""
        yield ServerSentEvent(retry=RECONNECT_AFTER_MS)
        while (texts := await site.read_feed(name, reader)) is not None:
            for text in texts:
                yield ServerSentEvent(raw_data=text)
            if not texts:
                yield PING

    @app.get("/cameras/{name:path}/view")
    async def live_view(name: str) -> LiveView:
        """The newest event, with pictures of its frames."""
        return await site.view(name)
