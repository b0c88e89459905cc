"""The server's settings. Each is a flag of `serve`, an `ICFUSION_*` variable and a Ray argument."""

import ipaddress
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from icfusion._values import explain
from icfusion.errors import ConfigError
from icfusion.runtime.engine import Backend, Precision

LogFormat = Literal["text", "json"]
LogLevel = Literal["debug", "info", "warning", "error"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ICFUSION_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    model: Path | None = None
    """A model file. By default, the starter."""
    backend: Backend = "auto"
    """What runs the model."""
    precision: Precision = "auto"
    """By default, the fastest sound one."""
    device: str | None = None
    """cpu, cuda or cuda:N. To a server, cuda is all GPUs, and cuda:0,cuda:2 are two."""
    labels: str | None = None
    """A checkpoint's class names in order, separated by commas."""
    cameras: Path | None = None
    """The cameras file, in TOML."""
    host: str = "127.0.0.1"
    """Any but loopback needs ICFUSION_API_KEY."""
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int | None = Field(default=None, ge=1, le=256)
    """Processes that take connections and decode. By default, as the cores and device suit."""
    allow_no_key: bool = False
    """Serve a network with no key."""
    allowed_host: Annotated[list[str], NoDecode] = []
    """A name to answer to when there is no key."""
    allow_source_edits: bool = False
    """Let whoever has the key set a camera's source, which the server will then open."""
    tls_cert: Path | None = None
    """A PEM certificate, to serve HTTPS."""
    tls_key: Path | None = None
    """Its key, unless it is in that file."""
    max_queue: int = Field(default=64, ge=1)
    """Requests in hand before a 503. Each close view counts as one more."""
    deadline: float = Field(default=10, ge=0.01, le=3600)
    """Seconds to answer within, from an upload's end."""
    engine_timeout: float = Field(default=30, ge=0.1)
    """Seconds until an engine counts as hung."""
    log_format: LogFormat = "text"
    log_level: LogLevel = "info"

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        """What is not given comes from the environment."""
        try:
            return cls(**given)
        except ValidationError as error:
            raise ConfigError(explain(error)) from error

    @field_validator("allowed_host", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        return given.replace(",", " ").split() if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if (key := api_key()) and not (key.isascii() and key.isprintable()):
            raise ValueError("ICFUSION_API_KEY must be printable ASCII, to fit in a header")
        if not (key or self.allow_no_key or is_loopback(self.host)):
            raise ValueError(
                f"listening on {self.host or 'every address'} needs a key. Set ICFUSION_API_KEY, "
                "or pass --allow-no-key if all who can reach this port may use it"
            )
        if self.tls_key and not self.tls_cert:
            raise ValueError("--tls-key needs --tls-cert")
        if (self.workers or 1) > 1 and sys.platform != "linux":
            raise ValueError("more than one worker needs Linux")
        return self


def api_key() -> str | None:
    """No flag takes the key, since every user of a machine can read a command line."""
    return os.environ.get("ICFUSION_API_KEY", "").strip() or None


def is_loopback(host: str) -> bool:
    address = as_address(host)
    return address.is_loopback if address else host == "localhost"


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
