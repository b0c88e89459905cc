"""Errors as RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from icfusion._values import explain_faults
from icfusion.errors import IcfusionError, InputError, TooLargeError, UnknownCameraError

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def busy(detail: str) -> HTTPException:
    return HTTPException(503, detail, {"Retry-After": "1"})


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # A detail may quote a client's text, which can be long, or hold half a character.
    detail = detail[:1000].encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def answer_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, IcfusionError, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(
                422, explain_faults([{**e, "loc": e["loc"][1:]} for e in error.errors()])
            )
        case TooLargeError():
            return problem(413, str(error))
        case UnknownCameraError():
            return problem(404, str(error))
        case InputError():
            return problem(422, str(error))
        case IcfusionError():
            log.error("%s", error)
            return problem(500, str(error))
    return problem(500, "the server failed; its log has the cause")
