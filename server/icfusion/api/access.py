"""Who may use the server."""

import hmac
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from icfusion.api.problems import problem
from icfusion.serving.settings import Settings, api_key, as_address, is_loopback

STATIC_DOCS = "/docs/static"
STATIC_PAGE = "/page"

_PROBES = ("/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready")
_PAGES = ("/", "/docs", "/openapi.json")


def is_open(path: str) -> bool:
    return path in _PROBES + _PAGES or path.startswith((f"{STATIC_DOCS}/", f"{STATIC_PAGE}/"))


class Access:
    """With a key, asks for it. Without, keeps out web sites that a local browser has open."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings, self._key = app, settings, api_key()
        self._is_ours = lru_cache(maxsize=64)(self._is_our_name)
        self._names = {name.lower() for name in (settings.host, *settings.allowed_host)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and scope["path"] not in _PROBES:
            headers, key = Headers(scope=scope), self._key
            refusal = _check_key(scope["path"], headers, key) if key else self._check_site(headers)
        await (refusal or self._app)(scope, receive, send)

    def _check_site(self, headers: Headers) -> Response | None:
        host = headers.get("host", "localhost").lower()
        if not self._is_ours(host):
            return problem(403, "Host: not a name of this server. Add it with --allowed-host")
        if (origin := headers.get("origin")) and origin.lower().partition("://")[2] != host:
            return problem(403, "Origin: other sites may not use a server that has no key")
        return None

    def _is_our_name(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        # A hostile site can point its own name at us, but it cannot be served from our address.
        by_address = as_address(name) is not None and not is_loopback(self._settings.host)
        return is_loopback(name) or name in self._names or by_address


def _check_key(path: str, headers: Headers, key: str) -> Response | None:
    if is_open(path):
        return None
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), key.encode()):
        return None
    detail = "Authorization: the API key is missing or wrong. Send it as `Bearer KEY`"
    return problem(401, detail, {"WWW-Authenticate": "Bearer"})
