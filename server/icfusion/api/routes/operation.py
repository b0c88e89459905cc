"""What an operator asks: health, the model, and metrics."""

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from icfusion.api.model_info import ModelInfo
from icfusion.api.service import Service


def add_routes(app: FastAPI, service: Service) -> None:
    @app.get("/model")
    async def model() -> ModelInfo:
        """The model, and the engines that run it."""
        return ModelInfo.of(service.ready().detector.replicas, service.model.error)

    @app.get("/health/live")
    async def live() -> dict[str, str]:
        """Answers as soon as the server listens, and until an engine dies or hangs."""
        service.check_live()
        return {"status": "live"}

    @app.get("/health/ready")
    async def ready() -> dict[str, str]:
        """Answers while the engines pass their self-check."""
        service.ready()
        return {"status": "ready"}

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
