"""The Python client of an icfusion server."""

from icfusion_client._client import Client
from icfusion_client._errors import (
    AuthenticationError,
    FrameError,
    IcfusionError,
    RequestError,
    ServerError,
    UnreachableError,
)
from icfusion_client._results import Detection, Result, Sensor

__all__ = [
    "AuthenticationError",
    "Client",
    "Detection",
    "FrameError",
    "IcfusionError",
    "RequestError",
    "Result",
    "Sensor",
    "ServerError",
    "UnreachableError",
]
