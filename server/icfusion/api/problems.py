"""Errors as RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from icfusion._values import explain_faults
from icfusion.errors import (
    BusyError,
    ConflictError,
    IcfusionError,
    InputError,
    NotFoundError,
    OutdatedError,
    TooLargeError,
)

log = logging.getLogger(__name__)

_LONGEST_DETAIL = 1000
MEDIA_TYPE = "application/problem+json"
DETAIL = "icfusion.detail"
"""Where a problem leaves its detail in the request's scope, for the log."""


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    error: str | None = Field(
        default=None, description="The detail again, under /v2, whose clients look for it here."
    )


class _ProblemResponse(Response):
    def __init__(self, content: Problem, headers: Mapping[str, str] | None) -> None:
        super().__init__(status_code=content.status)
        self._content, self._extra_headers = content, headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        content = self._content
        scope[DETAIL] = content.detail
        if scope["path"].removeprefix(scope.get("root_path", "")).startswith("/v2"):
            content.error = content.detail
        body = content.model_dump_json(exclude_none=True)
        await Response(body, content.status, self._extra_headers, MEDIA_TYPE)(scope, receive, send)


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # A detail may quote a client's text, which can be long, or hold half a character.
    detail = detail[:_LONGEST_DETAIL].encode(errors="replace").decode()
    content = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return _ProblemResponse(content, headers)


def answer_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, IcfusionError):
        app.add_exception_handler(kind, _answer)


async def _answer(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
            return problem(422, explain_faults(faults))
        case BusyError():
            return problem(503, str(error), {"Retry-After": "1"})
        case TooLargeError():
            return problem(413, str(error))
        case NotFoundError():
            return problem(404, str(error))
        case ConflictError():
            return problem(409, str(error))
        case OutdatedError():
            return problem(412, str(error))
        case InputError():
            return problem(422, str(error))
    log.error("%s", error)
    return problem(500, str(error))
