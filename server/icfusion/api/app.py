"""The app: its routes, and what stands in front of them."""

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from icfusion import __version__
from icfusion.api import problems
from icfusion.api.access import STATIC_DOCS, Access, is_open
from icfusion.api.front import Front
from icfusion.api.request_log import RequestLog
from icfusion.api.routes import (
    calibration,
    cameras,
    connection,
    detect,
    events,
    open_inference,
    operation,
    page,
    reviews,
    settings,
)
from icfusion.serving.settings import api_key

_ROUTES = (
    detect,
    operation,
    cameras,
    calibration,
    events,
    reviews,
    settings,
    connection,
    open_inference,
    page,
)
_PROBLEM = {
    "description": "A problem document, whose `detail` names the field and the cause.",
    "content": {problems.MEDIA_TYPE: {"schema": problems.Problem.model_json_schema()}},
}


def create_app(front: Front) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="icfusion",
        version=__version__,
        static_url=STATIC_DOCS,
        redoc_url=None,
        responses={"4XX": _PROBLEM, "5XX": _PROBLEM},
        generate_unique_id_function=lambda route: route.name,
        # These would record URLs, for whatever collector the process happens to have.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Access, settings=front.settings)
    app.add_middleware(RequestLog, tally=front.core.tally)
    problems.answer_errors(app)
    for group in _ROUTES:
        group.add_routes(app, front)

    if api_key():
        document = app.openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, methods in document["paths"].items():
            for method in methods.values():
                method["security"] = [] if is_open(path) else [{"key": []}]
    return app
