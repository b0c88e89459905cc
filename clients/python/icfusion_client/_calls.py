"""What to send, when to try again, and what came back. Both clients add only the waiting."""

import json
import math
import os
import random
import ssl
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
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
from icfusion_client._results import Alarm

Pair: TypeAlias = "tuple[Frame | None, Frame | None]"
_Http = TypeVar("_Http", httpx.Client, httpx.AsyncClient)

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.1, 5.0
_SILENCE_S = 20.0  # the server pings an idle event stream every five seconds
_TRANSIENT_STATUSES = (429, 502, 503, 504)
RECONNECT_AFTER_S = 1.0


class Options(TypedDict, total=False):
    """As for `POST /detect`. `channel_order` describes arrays: OpenCV's are `bgr`."""

    threshold: float | None
    classes: Sequence[str] | str | None
    camera: str | None
    palette: str | None
    align: Literal["auto", "stretch"] | None
    detail: Literal["auto", "full"] | None
    unit: str | None
    frame_id: str | int | None
    captured_at: str | float | datetime | None
    deadline_ms: float | None
    channel_order: Literal["rgb", "bgr"]


class Filters(TypedDict, total=False):
    """Each takes one value or several."""

    camera: Sequence[str] | str | None
    zone: Sequence[str] | str | None
    label: Sequence[str] | str | None
    type: Sequence[str] | str | None


class Search(Filters, total=False):
    since: str | float | datetime | None
    until: str | float | datetime | None


class Subscription:
    """A stream of server-sent events, over as many connections as it takes."""

    def __init__(self, request: httpx.Request, timeout: float, retries: int) -> None:
        self._request, self._timeout, self._retries = request, timeout, retries

    def connections(self) -> "Iterator[Tries]":
        """A first attempt may fail as any call does. After that, a restart is waited for."""
        yield Tries(self._request, self._timeout, self._retries)
        while self._retries:
            yield Tries(self._request, math.inf, sys.maxsize)

    def content_of(self, line: str) -> Any:
        """None unless the line is an event. The server gives an event's id after its data."""
        if line.startswith("id:"):
            self._request.headers["Last-Event-ID"] = line[3:].strip()
        return json.loads(line[5:]) if line.startswith("data:") else None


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
            is_transient = outcome.status_code in _TRANSIENT_STATUSES or (
                outcome.status_code == 500 and not is_ours(outcome)
            )
        else:
            kind = (
                DeadlineError if isinstance(outcome, httpx.TimeoutException) else UnreachableError
            )
            error = kind(f"no answer from {self._request.url.host}: {outcome or 'time ran out'}")
            error.__cause__ = outcome
            is_untrusted = "CERTIFICATE" in str(outcome)
            is_transient = isinstance(outcome, httpx.TransportError) and not is_untrusted

        # Being told when to come back is no failure, so only the timeout limits that.
        self._failures += asked is None
        backoff = min(_FIRST_WAIT_S * 2 ** min(self._failures, 16), _LONGEST_WAIT_S)
        wait = (asked or 0) + backoff * random.uniform(0.5, 1)  # clients must not return together
        if not is_transient or not self._retries or self._failures > self._retries:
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

    def _camera_feed(self, camera: str) -> Subscription:
        return self._subscription(f"cameras/{quote(camera, safe='')}/events")

    def _alarm_feed(self, after: int | None, filters: Filters) -> Subscription:
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        return self._subscription("events/stream", params=_query(filters), headers=headers)

    def _subscription(self, path: str, **arguments: Any) -> Subscription:
        request = self._http.build_request("GET", path, **arguments)
        return Subscription(request, self._timeout, self._retries)

    def _page(self, search: Search, last: dict[str, Any] | None) -> Tries | None:
        """The one after `last`, if there is one."""
        if last and last["next"] is None:
            return None
        return self._tries(
            "GET", "events", params=_query({**search, "before": last and last["next"]})
        )

    def _picture(self, alarm: Alarm | int) -> Tries:
        return self._tries(
            "GET", f"events/{alarm.id if isinstance(alarm, Alarm) else alarm}/picture"
        )


def answer_in(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise not_our_server(response) from None


def check_is_stream(response: httpx.Response) -> None:
    if "text/event-stream" not in response.headers.get("content-type", ""):
        raise not_our_server(response)


def not_our_server(response: httpx.Response) -> ServerError:
    return ServerError(response.status_code, "the answer is not an icfusion server's")


def _query(given: Mapping[str, object]) -> dict[str, Any]:
    """A time with no zone is local, as elsewhere in Python."""
    return {
        key: value.astimezone().isoformat() if isinstance(value, datetime) else value
        for key, value in given.items()
        if value is not None
    }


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
