"""Alarms: those of the history, and a stream of new ones."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, Header, Query, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import Field

from icfusion.alarms import MOST_IN_A_PAGE, Alarm, Counts, Filter, Id, Page, Search, Steps
from icfusion.api import spreadsheet
from icfusion.api.front import Front
from icfusion.api.routes.cameras import PING, RECONNECT_AFTER_MS
from icfusion.frames.names import Sensor

_JPEG, _ANY_FILE = "image/jpeg", "application/octet-stream"


class Listing(Search):
    format: Literal["json", "csv"] = Field(default="json", description="CSV has no pages.")


def add_routes(app: FastAPI, front: Front) -> None:
    outlets = front.outlets

    async def as_csv(asked: Search, page: Page) -> AsyncIterator[str]:
        yield spreadsheet.HEADER + spreadsheet.rows(page.events)
        while page.next is not None:
            page = await outlets.search(asked.model_copy(update={"before": page.next}))
            yield spreadsheet.rows(page.events)

    @app.get("/events", response_model=Page, responses={200: {"content": {"text/csv": {}}}})
    async def history(asked: Annotated[Listing, Query()]) -> Page | Response:
        """The stored alarms, newest first."""
        if asked.format == "json":
            return await outlets.search(asked)
        asked = asked.model_copy(update={"limit": MOST_IN_A_PAGE})
        headers = {"Content-Disposition": 'attachment; filename="events.csv"'}
        return StreamingResponse(
            as_csv(asked, await outlets.search(asked)), 200, headers, "text/csv"
        )

    async def start(last_event_id: Annotated[Id | None, Header()] = None) -> int:
        newest = await outlets.last_id()
        return newest if last_event_id is None else min(last_event_id, newest)

    @app.get("/events/stream", response_class=EventSourceResponse)
    async def alarms(
        asked: Annotated[Filter, Query()], last_id: Annotated[int, Depends(start)]
    ) -> AsyncIterator[ServerSentEvent]:
        """Server-sent events: all cameras' alarms, from now on or after `Last-Event-ID`."""
        yield ServerSentEvent(id=str(last_id), retry=RECONNECT_AFTER_MS)
        while (found := await outlets.alarms_after(last_id)) is not None:
            last_id = found[-1].id if found else last_id
            for alarm in (wanted := list(filter(asked.matches, found))):
                yield ServerSentEvent(id=str(alarm.id), raw_data=alarm.model_dump_json())
            if not wanted:
                yield PING

    @app.get("/events/counts")
    async def counts(asked: Annotated[Steps, Query()]) -> Counts:
        """How many alarms there were, over time."""
        return await outlets.counts(asked)

    @app.get("/events/{id}")
    async def one_alarm(id: Id) -> Alarm:
        """A stored alarm."""
        return await outlets.alarm(id)

    @app.get(
        "/events/{id}/picture", response_class=Response, responses={200: {"content": {_JPEG: {}}}}
    )
    async def picture(id: Id) -> Response:
        """Both sensors at that moment, with boxes and rules."""
        return Response(await outlets.evidence(id, "picture"), media_type=_JPEG)

    @app.get(
        "/events/{id}/frames/{sensor}",
        response_class=Response,
        responses={200: {"content": {_ANY_FILE: {}}}},
    )
    async def frame(id: Id, sensor: Sensor) -> Response:
        """The clean frame, as a file that `/detect` takes."""
        return Response(await outlets.evidence(id, sensor), media_type=_ANY_FILE)

    @app.get("/events/{id}/result")
    async def result(id: Id) -> Response:
        """The `/detect` answer for those frames."""
        return Response(await outlets.evidence(id, "result"), media_type="application/json")
