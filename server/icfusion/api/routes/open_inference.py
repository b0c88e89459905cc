"""The Open Inference Protocol (KServe v2) over REST, as Triton's clients speak it."""

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel

from icfusion import __version__
from icfusion.api import tensors
from icfusion.api.front import Front
from icfusion.serving import pipeline
from icfusion.serving.model_info import ModelInfo

_ANY_MODEL = "icfusion"
_VERSION = "1"


class ServerMetadata(BaseModel):
    name: str = "icfusion"
    version: str = __version__
    extensions: list[str] = ["binary_tensor_data"]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = [_VERSION]
    platform: str
    inputs: list[tensors.Layout] = tensors.INPUTS
    outputs: list[tensors.Layout] = tensors.OUTPUTS


def add_routes(app: FastAPI, front: Front) -> None:
    def model_for(request: Request) -> ModelInfo:
        model, path = front.core.snapshot.ready(), request.path_params
        if path["name"] not in (_ANY_MODEL, model.name):
            raise HTTPException(404, f"model: unknown. The one that is served is `{_ANY_MODEL}`")
        if path.get("version", _VERSION) != _VERSION:
            raise HTTPException(404, f"version: unknown. The only one is {_VERSION}")
        return model

    @app.get("/v2")
    async def server_metadata() -> ServerMetadata:
        return ServerMetadata()

    @app.get("/v2/health/live")
    async def server_live() -> dict[str, bool]:
        front.core.snapshot.check_live()
        return {"live": True}

    @app.get("/v2/health/ready")
    async def server_ready() -> dict[str, bool]:
        front.core.snapshot.ready()
        return {"ready": True}

    # The document leaves out the twins with a version, which add nothing.
    @app.get("/v2/models/{name}")
    @app.get("/v2/models/{name}/versions/{version}", include_in_schema=False)
    async def model_metadata(request: Request, name: str) -> ModelMetadata:
        return ModelMetadata(name=name, platform=model_for(request).backend)

    @app.get("/v2/models/{name}/ready")
    @app.get("/v2/models/{name}/versions/{version}/ready", include_in_schema=False)
    async def model_ready(request: Request, name: str) -> dict[str, str | bool]:
        model_for(request)
        return {"name": name, "ready": True}

    @app.post(
        "/v2/models/{name}/infer", response_model=tensors.Answer, openapi_extra=tensors.DOCUMENT
    )
    @app.post("/v2/models/{name}/versions/{version}/infer", include_in_schema=False)
    async def infer(request: Request, name: str) -> Response:
        """As `/detect`, with its options as `parameters`. Tensors may be JSON or binary."""
        model_for(request)
        json_length = request.headers.get(tensors.JSON_LENGTH)
        async with front.admitted(request) as body:
            small = body.is_small and json_length is not None  # numbers in JSON are slow to read
            question, frames = await front.core.compute(
                small, tensors.read, body.chunks, json_length
            )
            rgb, ir, limit = frames.get("rgb"), frames.get("ir"), front.queue_limit()
            pair = pipeline.Pair(rgb, ir, question.options(), small=small, queue_limit=limit)
            outcome = await pipeline.detect(front.core, pair)
        head, tail = tensors.write(outcome.result(), question, name, _VERSION)
        if tail is None:
            return Response(head, media_type="application/json")
        headers = {tensors.JSON_LENGTH: str(len(head))}
        return Response(head + tail, headers=headers, media_type="application/octet-stream")
