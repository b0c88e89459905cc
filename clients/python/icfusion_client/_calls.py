"""What to send, when to try again, and what came back. Both clients add only the waiting."""

import json
import math
import os
import random
import ssl
import sys
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Generic, Literal, TypeAlias, TypedDict, TypeVar
from urllib.parse import quote

import httpx

from icfusion_client._errors import (
    DeadlineError,
    FrameError,
    ServerError,
    SettingError,
    UnreachableError,
    error_for,
    is_ours,
)
from icfusion_client._frames import Frame, as_file
from icfusion_client._results import Result, parse_result

Pair: TypeAlias = "tuple[Frame | None, Frame | None]"
_Http = TypeVar("_Http", httpx.Client, httpx.AsyncClient)

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.1, 5.0
_SILENCE_S = 20.0  # the server pings an idle event stream every five seconds
_PASSING = (429, 502, 503, 504)


class Options(TypedDict, total=False):
    """As for `POST /detect`. `channel_order` describes arrays: OpenCV's are `bgr`."""

    threshold: float | None
    classes: Sequence[str] | str | None
    camera: str | None
    palette: str | None
    align: Literal["auto", "stretch"] | None
    unit: str | None
    frame_id: str | int | None
    captured_at: str | float | datetime | None
    deadline_ms: float | None
    channel_order: Literal["rgb", "bgr"]


class Tries:
    """One call's attempts."""

    def __init__(self, request: httpx.Request, timeout: float, retries: int) -> None:
        self._request, self._retries = request, retries
        self._end = time.monotonic() + timeout
        self._failures = 0

    def request(self, *, stream: bool) -> httpx.Request:
        left = max(self._end - time.monotonic(), 0.001)
        limits = (
            httpx.Timeout(min(left, _SILENCE_S), read=_SILENCE_S) if stream else httpx.Timeout(left)
        )
        self._request.extensions["timeout"] = limits.as_dict()
        return self._request

    def wait_after(self, outcome: httpx.Response | httpx.HTTPError) -> float:
        """Seconds until the next attempt. Raises if there is to be none."""
        asked = None
        if isinstance(outcome, httpx.Response):
            error, asked = error_for(outcome), _retry_after(outcome)
            # A 500 that is not ours comes from a proxy, whose server may have just died.
            passing = outcome.status_code in _PASSING or (
                outcome.status_code == 500 and not is_ours(outcome)
            )
        else:
            kind = (
                DeadlineError if isinstance(outcome, httpx.TimeoutException) else UnreachableError
            )
            error = kind(f"no answer from {self._request.url.host}: {outcome or 'time ran out'}")
            error.__cause__ = outcome
            passing = isinstance(outcome, httpx.TransportError) and "CERTIFICATE" not in str(
                outcome
            )

        # Being told when to come back is no failure, so only the timeout limits that.
        self._failures += asked is None
        backoff = min(_FIRST_WAIT_S * 2 ** min(self._failures, 16), _LONGEST_WAIT_S)
        wait = (asked or 0) + backoff * random.uniform(0.5, 1)  # clients must not return together
        if not passing or not self._retries or self._failures > self._retries:
            raise error
        if time.monotonic() + wait > self._end:
            raise error
        return wait


class BaseClient(Generic[_Http]):
    _kind: type[_Http]

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float = 30.0,
        retries: int = 4,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        """`api_key` defaults to `ICFUSION_API_KEY`. `ca_file` is a private certificate authority.

        `timeout` covers a whole call. Within it, a busy server is asked again when it says to,
        and a failed connection `retries` times. `retries=0` makes one attempt only.
        """
        key = (api_key or os.environ.get("ICFUSION_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise SettingError("api_key: expected printable ASCII")
        try:
            self._http: _Http = self._kind(
                base_url=url if "://" in url else f"http://{url}",
                headers={"Authorization": f"Bearer {key}"} if key else {},
                verify=ssl.create_default_context(cafile=ca_file) if ca_file else True,
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=64),
            )
        except httpx.InvalidURL as error:
            raise SettingError(f"url: {error}") from error
        except OSError as error:
            raise SettingError(f"ca_file: {error}") from error
        self._timeout, self._retries = timeout, retries

    def _tries(self, method: str, path: str, **arguments: Any) -> Tries:
        request = self._http.build_request(method, path, **arguments)
        return Tries(request, self._timeout, self._retries)

    def _detection(self, rgb: "Frame | None", ir: "Frame | None", options: Options) -> Tries:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        query = {name: _as_text(value) for name, value in options.items() if value is not None}
        if (order := query.pop("channel_order", "rgb")) not in ("rgb", "bgr"):
            raise FrameError(f"channel_order: expected rgb or bgr, got {order!r}")
        files = {
            field: as_file(frame, field, bgr=order == "bgr")
            for field, frame in (("rgb", rgb), ("ir", ir))
            if frame is not None
        }
        return self._tries("POST", "detect", files=files, params=query)

    def _subscriptions(self, camera: str) -> Iterator[Tries]:
        """A first attempt may fail as any call does. After that, a restart is waited for."""
        request = self._http.build_request("GET", f"cameras/{quote(camera, safe='')}/events")
        yield Tries(request, self._timeout, self._retries)
        while self._retries:
            yield Tries(request, math.inf, sys.maxsize)


def answer_in(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise not_our_server(response) from None


def event_in(line: str) -> Result | None:
    return parse_result(json.loads(line[5:])) if line.startswith("data:") else None


def check_is_stream(response: httpx.Response) -> None:
    if "text/event-stream" not in response.headers.get("content-type", ""):
        raise not_our_server(response)


def not_our_server(response: httpx.Response) -> ServerError:
    return ServerError(response.status_code, "the answer is not an icfusion server's")


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    return ",".join(value) if isinstance(value, list | tuple | set | frozenset) else str(value)


def _retry_after(response: httpx.Response) -> float | None:
    given = response.headers.get("retry-after", "")
    try:
        if given.isdecimal():
            return float(given)
        return max(0.0, (parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None
