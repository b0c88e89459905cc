"""How the server is exposed, and how much it takes on."""

import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path

from icfusion.errors import ConfigError

MAX_BODY_BYTES = 32 << 20


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    api_key: str | None = field(default=None, repr=False)
    allow_no_key: bool = False
    allowed_hosts: tuple[str, ...] = ()
    """Names that a server without a key answers to, besides `localhost` and its addresses."""
    tls_cert: Path | None = None
    tls_key: Path | None = None
    max_queue: int = 64
    """Requests between their upload and their answer."""
    body_budget: int = 8 * MAX_BODY_BYTES
    """Bytes of all the requests in hand."""
    upload_timeout_s: float = 30.0
    deadline_s: float = 10.0
    """From an upload's end to its answer."""
    engine_timeout_s: float = 30.0
    """A pass this long is a hang. An engine that stays broken for as long ends the server."""

    def __post_init__(self) -> None:
        if self.api_key is not None and not (self.api_key.isascii() and self.api_key.isprintable()):
            raise ConfigError("ICFUSION_API_KEY must be printable ASCII, to fit in a header")
        if self.tls_key and not self.tls_cert:
            raise ConfigError("--tls-key needs --tls-cert")
        if not (self.api_key or self.allow_no_key or is_loopback(self.host)):
            raise ConfigError(
                f"listening on {self.host or 'every address'} needs a key. Set ICFUSION_API_KEY, "
                "or pass --allow-no-key if all who can reach this port may use it"
            )


def api_key() -> str | None:
    """No option takes the key, since every user of a machine can read a command line."""
    return os.environ.get("ICFUSION_API_KEY", "").strip() or None


def is_loopback(host: str) -> bool:
    address = as_address(host)
    return address.is_loopback if address else host == "localhost"


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
