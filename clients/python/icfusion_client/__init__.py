"""The Python client of an icfusion server."""

from icfusion_client._async_client import AsyncClient
from icfusion_client._client import Client
from icfusion_client._errors import (
    AuthenticationError,
    BusyError,
    DeadlineError,
    FrameError,
    IcfusionError,
    RequestError,
    ServerError,
    SettingError,
    UnreachableError,
)
from icfusion_client._results import Alarm, Detection, Result, Sensor, ZoneEvent

__all__ = [
    "Alarm",
    "AsyncClient",
    "AuthenticationError",
    "BusyError",
    "Client",
    "DeadlineError",
    "Detection",
    "FrameError",
    "IcfusionError",
    "RequestError",
    "Result",
    "Sensor",
    "ServerError",
    "SettingError",
    "UnreachableError",
    "ZoneEvent",
]
