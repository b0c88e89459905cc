"""Everything that the client raises."""

from contextlib import suppress

import httpx


class IcfusionError(Exception):
    """The root of the tree."""


class SettingError(IcfusionError):
    """The client was given a wrong URL, key or certificate file."""


class FrameError(IcfusionError):
    """A frame could not be read, so nothing was sent."""


class UnreachableError(IcfusionError):
    """No answer came."""


class DeadlineError(UnreachableError):
    """No answer came within the client's timeout."""


class _AnsweredError(IcfusionError):
    def __init__(self, status: int, detail: str, request_id: str | None = None) -> None:
        super().__init__(status, detail, request_id)
        self.status, self.detail = status, detail
        self.request_id = request_id
        """Finds the request in the server's log."""

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}"


class RequestError(_AnsweredError):
    """The server refused the request. `detail` names the field and the cause."""


class AuthenticationError(RequestError):
    """The key is missing or wrong."""


class ServerError(_AnsweredError):
    """The server failed."""


class BusyError(ServerError):
    """The server is loading or overloaded, and stayed so for as long as the client would wait."""


def is_ours(response: httpx.Response) -> bool:
    return "problem+json" in response.headers.get("content-type", "")


def error_for(response: httpx.Response) -> IcfusionError:
    status, detail = response.status_code, response.reason_phrase
    if is_ours(response):
        with suppress(ValueError, KeyError, TypeError):
            detail = response.json()["detail"]
    usual = RequestError if response.is_client_error else ServerError
    kind = {401: AuthenticationError, 503: BusyError}.get(status, usual)
    return kind(status, detail, response.headers.get("x-request-id"))
