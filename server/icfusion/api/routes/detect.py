"""A frame pair in, boxes out."""

from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import FastAPI, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import Field

from icfusion.api.forms import REQUEST_BODY, frames_in
from icfusion.api.front import Front
from icfusion.api.uploads import Body
from icfusion.options import Options
from icfusion.pictures import View, pictures_of
from icfusion.results import Result
from icfusion.serving import pipeline

_DOCUMENT = {"requestBody": REQUEST_BODY}


class RequestOptions(Options):
    deadline_ms: float | None = Field(
        default=None, gt=0, description="From the upload's end. After it, the answer is a 408."
    )


class _DirectRoute(APIRoute):
    """Reads the options itself. FastAPI's general way takes ten times as long."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        async def handle(request: Request) -> Any:
            return await self.endpoint(request, _options_of(request))

        return handle


def _options_of(request: Request) -> RequestOptions:
    query = parse_qsl(
        request.scope["query_string"].decode(errors="replace"), keep_blank_values=True
    )
    given: dict[str, object] = dict(query)
    if "classes" in given:
        given["classes"] = [value for name, value in query if name == "classes"]
    return RequestOptions.parse(given)


def add_routes(app: FastAPI, front: Front) -> None:
    core = front.core

    async def pair_in(body: Body, request: Request, options: RequestOptions) -> pipeline.Pair:
        content_type = request.headers.get("content-type", "")
        rgb, ir = await core.compute(body.is_small, frames_in, body.chunks, content_type)
        limit = front.queue_limit(options.deadline_ms)
        return pipeline.Pair(rgb, ir, options, small=body.is_small, queue_limit=limit)

    async def detect(request: Request, options: Annotated[RequestOptions, Query()]) -> Response:
        """Find the objects in a frame pair."""
        async with front.admitted(request, options.deadline_ms) as body:
            outcome = await pipeline.detect(core, await pair_in(body, request, options))
        return Response(outcome.result().model_dump_json(), media_type="application/json")

    app.router.add_api_route(
        "/detect",
        detect,
        methods=["POST"],
        response_model=Result,
        openapi_extra=_DOCUMENT,
        route_class_override=_DirectRoute,
    )

    @app.post("/view", openapi_extra=_DOCUMENT)
    async def view(request: Request, options: Annotated[RequestOptions, Query()]) -> View:
        """As `/detect`, with pictures that a browser can show. It leaves a camera's state alone."""
        async with front.admitted(request, options.deadline_ms) as body:
            pair = (await pair_in(body, request, options))._replace(origin="trial")
            outcome = await pipeline.detect(core, pair)
            profile = core.snapshot.profile_for(options)
            pictures = await core.compute_on_frames(pictures_of, pair.rgb, pair.ir, profile, True)
        return View(result=outcome.result(), pictures=pictures)
