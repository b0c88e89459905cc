"""A request id, a log line and a count for each request."""

import logging
import re
import secrets
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from icfusion.api.problems import DETAIL, problem
from icfusion.serving.logs import request_id
from icfusion.serving.tally import Tally

log = logging.getLogger(__name__)

_USABLE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)


class RequestLog:
    """Logs the route and never the URL, where a client may have put its key by mistake."""

    def __init__(self, app: ASGIApp, tally: Tally) -> None:
        self._app, self._tally = app, tally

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
        self._tally.count("requests", route, str(status))
        # Probes, scrapers and the live view would drown all else.
        level = logging.DEBUG if scope["method"] == "GET" and status < 400 else logging.INFO
        if log.isEnabledFor(level):
            fields = {"method": scope["method"], "route": route, "status": status}
            fields |= {"ms": round(1000 * seconds, 1), "client": (scope.get("client") or [None])[0]}
            if DETAIL in scope:
                fields["detail"] = scope[DETAIL]
            log.log(level, "request", extra={"fields": fields})
