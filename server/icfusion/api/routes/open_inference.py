"""The Open Inference Protocol (KServe v2) over REST, as Triton's clients speak it."""

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel

from icfusion import __version__
from icfusion.api import tensors
from icfusion.api.service import Service
from icfusion.detector import Detector, Job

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


def add_routes(app: FastAPI, service: Service) -> None:
    def detector_for(request: Request) -> Detector:
        detector, path = service.ready().detector, request.path_params
        if path["name"] not in (_ANY_MODEL, detector.model.description.name):
            raise HTTPException(404, f"model: unknown. The one that is served is `{_ANY_MODEL}`")
        if path.get("version", _VERSION) != _VERSION:
            raise HTTPException(404, f"version: unknown. The only one is {_VERSION}")
        return detector

    @app.get("/v2")
    async def server_metadata() -> ServerMetadata:
        return ServerMetadata()

    @app.get("/v2/health/live")
    async def server_live() -> dict[str, bool]:
        service.check_live()
        return {"live": True}

    @app.get("/v2/health/ready")
    async def server_ready() -> dict[str, bool]:
        service.ready()
        return {"ready": True}

    # The document leaves out the twins with a version, which add nothing.
    @app.get("/v2/models/{name}")
    @app.get("/v2/models/{name}/versions/{version}", include_in_schema=False)
    async def model_metadata(request: Request, name: str) -> ModelMetadata:
        return ModelMetadata(name=name, platform=detector_for(request).model.choice.backend)

    @app.get("/v2/models/{name}/ready")
    @app.get("/v2/models/{name}/versions/{version}/ready", include_in_schema=False)
    async def model_ready(request: Request, name: str) -> dict[str, str | bool]:
        detector_for(request)
        return {"name": name, "ready": True}

    @app.post(
        "/v2/models/{name}/infer", response_model=tensors.Answer, openapi_extra=tensors.DOCUMENT
    )
    @app.post("/v2/models/{name}/versions/{version}/infer", include_in_schema=False)
    async def infer(request: Request, name: str) -> Response:
        """As `/detect`, with its options as `parameters`. Tensors may be JSON or binary."""
        detector_for(request)
        json_length = request.headers.get(tensors.JSON_LENGTH)
        asked: list[tensors.Question] = []

        def prepare(detector: Detector, body: list[bytes]) -> Job:
            question, frames = tensors.read(b"".join(body), json_length)
            asked.append(question)
            rgb, ir = frames.get("rgb"), frames.get("ir")
            return detector.prepare(rgb, ir, question.options(), service.memories)

        result = await service.detect(request, prepare)
        head, tail = tensors.write(result, asked[0], name, _VERSION)
        if tail is None:
            return Response(head, media_type="application/json")
        headers = {tensors.JSON_LENGTH: str(len(head))}
        return Response(head + tail, headers=headers, media_type="application/octet-stream")
