"""A frame pair in, boxes out."""

from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from pydantic import Field

from icfusion.api.pictures import Pictures, View, pictures_of
from icfusion.api.service import Service
from icfusion.api.uploads import REQUEST_BODY, frames_in
from icfusion.detector import Detector, Job
from icfusion.options import Options
from icfusion.results import Result


class RequestOptions(Options):
    deadline_ms: float | None = Field(
        default=None, gt=0, description="From the upload's end. After it, the answer is a 408."
    )


def add_routes(app: FastAPI, service: Service) -> None:
    @app.post("/detect", response_model=Result, openapi_extra={"requestBody": REQUEST_BODY})
    async def detect(request: Request, options: Annotated[RequestOptions, Query()]) -> Response:
        """Find the objects in a frame pair."""
        content_type = request.headers.get("content-type", "")

        def prepare(detector: Detector, body: list[bytes]) -> Job:
            return detector.prepare(*frames_in(body, content_type), options, service.memories)

        result = await service.detect(request, prepare, options.deadline_ms)
        return Response(result.model_dump_json(), media_type="application/json")

    @app.post("/view", openapi_extra={"requestBody": REQUEST_BODY})
    async def view(request: Request, options: Annotated[RequestOptions, Query()]) -> View:
        """As `/detect`, with pictures that a browser can show. It leaves a camera's state alone."""
        content_type = request.headers.get("content-type", "")
        made: list[Pictures] = []

        def prepare(detector: Detector, body: list[bytes]) -> Job:
            rgb, ir = frames_in(body, content_type)
            made.append(pictures_of(rgb, ir, detector.profile_for(options), overlay=True))
            return detector.prepare(rgb, ir, options)

        result = await service.detect(request, prepare, options.deadline_ms)
        return View(result=result, pictures=made[0])
