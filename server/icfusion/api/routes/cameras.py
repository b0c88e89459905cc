"""The cameras file's cameras, and the events of those that the server watches."""

import asyncio
from collections.abc import AsyncIterator
from weakref import WeakKeyDictionary

from fastapi import FastAPI, HTTPException, Response
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel

from icfusion.api.pictures import Pictures, pictures_of
from icfusion.api.service import Service
from icfusion.streams import CameraState, Event, Feed, Sighting

_PING_EVERY_S = 5.0
_EVENTS = {"content": {"text/event-stream": {"schema": {"type": "string"}}}}


class CameraList(BaseModel):
    cameras: list[CameraState]


class LiveView(BaseModel):
    result: Event
    pictures: Pictures


def add_routes(app: FastAPI, service: Service) -> None:
    site = service.site
    # However many people watch, a pair is drawn once.
    drawn: WeakKeyDictionary[Sighting, asyncio.Future[Pictures]] = WeakKeyDictionary()

    @app.get("/cameras")
    async def cameras() -> CameraList:
        """Each camera's state."""
        return CameraList(cameras=site.states())

    @app.get("/cameras/{name:path}/events", response_class=Response, responses={200: _EVENTS})
    async def events(name: str) -> Response:
        """Server-sent events: for each pair, a `/detect` answer with tracks and zones."""
        feed = site.camera(name).feed
        feed.check_room()
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return EventSourceResponse(_messages(feed), headers=headers)

    @app.get("/cameras/{name:path}/view")
    async def live_view(name: str) -> LiveView:
        """The newest event, with pictures of its frames."""
        camera = site.camera(name)
        if (sighting := camera.latest) is None:
            raise HTTPException(409, "camera: it has no usable frame now")
        if sighting not in drawn:
            drawn[sighting] = asyncio.get_running_loop().run_in_executor(
                None, pictures_of, sighting.rgb, sighting.ir, camera.settings
            )
        return LiveView(result=sighting.event, pictures=await asyncio.shield(drawn[sighting]))


async def _messages(feed: Feed) -> AsyncIterator[str]:
    with feed.subscription() as inbox:
        yield "retry: 1000\n\n"
        while True:
            try:
                async with asyncio.timeout(_PING_EVERY_S):
                    event = await inbox.get()
            except TimeoutError:
                yield ": ping\n\n"  # so that a silent camera does not look like a lost connection
                continue
            if event is None:
                return
            yield f"data: {event}\n\n"
