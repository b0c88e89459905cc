"""What an operator asks: health, the model, and metrics."""

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from icfusion.api.front import Front
from icfusion.serving.model_info import ModelInfo


def add_routes(app: FastAPI, front: Front) -> None:
    @app.get("/model")
    async def model() -> ModelInfo:
        """The model, and the engines that run it."""
        return front.core.snapshot.ready()

    @app.get("/health/live")
    async def live() -> dict[str, str]:
        """Answers as soon as the server listens, and until an engine dies or hangs."""
        front.core.snapshot.check_live()
        return {"status": "live"}

    @app.get("/health/ready")
    async def ready() -> dict[str, str]:
        """Answers while the engines pass their self-check."""
        front.core.snapshot.ready()
        return {"status": "ready"}

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(await front.service.metrics(), media_type=CONTENT_TYPE_LATEST)
