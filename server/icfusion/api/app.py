"""The routes."""

import asyncio
from collections.abc import Coroutine
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from icfusion import __version__
from icfusion.api import problems
from icfusion.api.access import STATIC_DOCS, Access
from icfusion.api.metrics import Metrics
from icfusion.api.model_info import ModelInfo
from icfusion.api.pipeline import Pipeline
from icfusion.api.settings import Settings
from icfusion.api.uploads import REQUEST_BODY, Uploads, frames_in
from icfusion.detector import Detector, Job
from icfusion.options import Options
from icfusion.results import Result

_PROBLEM = {
    "description": "A problem document, whose `detail` names the field and the cause.",
    "content": {problems.MEDIA_TYPE: {"schema": problems.Problem.model_json_schema()}},
}


class Service:
    """What the routes share. It is live at once, and ready when it has been given a detector."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.metrics = Metrics()
        self.uploads = Uploads(settings)
        self._pipeline: Pipeline | None = None

    def start(self, detector: Detector) -> None:
        self._pipeline = Pipeline(detector, self.settings.max_queue, self.metrics)

    def stop(self) -> None:
        if self._pipeline:
            self._pipeline.close()

    def ready(self) -> Pipeline:
        if self._pipeline is None:
            raise problems.busy("the model is still loading")
        return self._pipeline


def create_app(service: Service) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="icfusion",
        version=__version__,
        static_url=STATIC_DOCS,
        redoc_url=None,
        responses={"4XX": _PROBLEM, "5XX": _PROBLEM},
    )
    app.add_middleware(Access, settings=service.settings)
    problems.answer_errors(app)

    @app.post("/detect", response_model=Result, openapi_extra={"requestBody": REQUEST_BODY})
    async def detect(request: Request, options: Annotated[Options, Query()]) -> Response:
        """Find the objects in a frame pair."""
        pipeline = service.ready()
        pipeline.check_room()
        content_type = request.headers.get("content-type", "")
        async with service.uploads.body_of(request) as body:

            def prepare() -> Job:
                return pipeline.detector.prepare(*frames_in(body, content_type), options)

            result = await _unless_abandoned(request, pipeline.detect(prepare))
        return Response(result.model_dump_json(), media_type="application/json")

    @app.get("/model")
    async def model() -> ModelInfo:
        """The model, and the engine that runs it."""
        return ModelInfo.of(service.ready().detector.model)

    @app.get("/health/live")
    async def live() -> dict[str, str]:
        """Answers as soon as the server listens."""
        return {"status": "live"}

    @app.get("/health/ready")
    async def ready() -> dict[str, str]:
        """Answers once the engine has passed its self-check."""
        service.ready()
        return {"status": "ready"}

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("docs")

    if service.settings.api_key:
        document = app.openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
    return app


async def _unless_abandoned(request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    working = asyncio.ensure_future(work)
    # The body has been read, so the next message can only say that the client has gone.
    hanging_up = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((working, hanging_up), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(400, "the client hung up")
        return working.result()
    finally:
        working.cancel()
        hanging_up.cancel()
