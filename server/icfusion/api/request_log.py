"""A request id, a log line and a count for each request."""

import logging
import re
import secrets
import time
from contextvars import ContextVar

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from icfusion.api.metrics import Metrics
from icfusion.api.problems import DETAIL, problem

log = logging.getLogger(__name__)

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_USABLE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)


class RequestLog:
    """Logs the route and never the URL, where a client may have put its key by mistake."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        name = given if _USABLE_ID.fullmatch(given) else secrets.token_hex(8)
        request_id.set(name)
        began, answered = time.perf_counter(), False

        async def send_with_id(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                message["headers"] = [*message["headers"], (b"x-request-id", name.encode())]
                self._record(scope, message["status"], time.perf_counter() - began)
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception:
            log.exception("A request failed")
            if not answered:
                failure = problem(500, "the server failed; its log has the cause")
                await failure(scope, receive, send_with_id)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path_format", "other")
        self._metrics.requests.labels(route, status).inc()
        fields = {"method": scope["method"], "route": route, "status": status}
        fields |= {"ms": round(1000 * seconds, 1), "client": (scope.get("client") or [None])[0]}
        if DETAIL in scope:
            fields["detail"] = scope[DETAIL]
        # Probes, scrapers and the live view would drown all else.
        routine = scope["method"] == "GET" and status < 400
        log.log(logging.DEBUG if routine else logging.INFO, "request", extra={"fields": fields})
