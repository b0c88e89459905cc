"""Everything that the client raises."""

import httpx


class IcfusionError(Exception):
    """The root of the tree."""


class FrameError(IcfusionError):
    """A frame could not be read, so nothing was sent."""


class UnreachableError(IcfusionError):
    """No answer came."""


class _AnsweredError(IcfusionError):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}"


class RequestError(_AnsweredError):
    """The server refused the request. `detail` names the field and the cause."""


class AuthenticationError(RequestError):
    """The key is missing or wrong."""


class ServerError(_AnsweredError):
    """The server is busy, or failed."""


def error_for(response: httpx.Response) -> IcfusionError:
    is_problem = "problem+json" in response.headers.get("content-type", "")
    detail = response.json().get("detail", "") if is_problem else response.reason_phrase
    if response.status_code == 401:
        return AuthenticationError(response.status_code, detail)
    return (RequestError if response.is_client_error else ServerError)(response.status_code, detail)
