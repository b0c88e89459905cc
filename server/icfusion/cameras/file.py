"""The cameras file: the cameras, and where their alarms go."""

import base64
import tomllib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import httpx
from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)

from icfusion._files import read_text
from icfusion._toml_lines import Keys, line_of
from icfusion._values import Value, explain_faults
from icfusion.alarms import Filter
from icfusion.cameras.camera import Camera, check_classes
from icfusion.errors import ConfigError, WrongKeyError
from icfusion.options import Name

Topic = Annotated[str, Field(pattern=r"^[^#+$\x00][^#+\x00]*$", max_length=200)]

_MOST_FAULTS_TOLD = 5


def _is_a_broker(url: SecretStr) -> SecretStr:
    try:
        parts = urlsplit(url.get_secret_value())
        sound = parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.port != 0
        sound = sound and not (parts.path.strip("/") or parts.query or parts.fragment)
    except ValueError:  # its message could quote the password
        sound = False
    if not sound:
        raise ValueError("expected mqtt[s]://USER:PASSWORD@HOST:PORT, with / ? # in them escaped")
    return url


def _is_a_receiver(url: SecretStr) -> SecretStr:
    try:
        parts = httpx.URL(url.get_secret_value())
        sound = parts.scheme in ("http", "https") and parts.host and (parts.port or 1) < 2**16
    except httpx.InvalidURL, ValueError:
        sound = False
    if not sound:
        raise ValueError("expected a URL that starts with http:// or https://")
    return url


def _signing_key(secret: SecretStr) -> bytes:
    text = secret.get_secret_value().removeprefix("whsec_")
    try:
        if key := base64.b64decode(text + "=" * (-len(text) % 4), validate=True):
            return key
    except ValueError:
        pass
    raise ValueError("expected base64, as `openssl rand -base64 32` gives, or whsec_ and base64")


def _with_home(path: Path) -> Path:
    return Path(expanduser(path))  # noqa: PTH111 (pathlib's raises for a user that it does not know)


class Broker(Value):
    url: Annotated[SecretStr, AfterValidator(_is_a_broker)]
    topic: Topic = "icfusion"
    ca_file: Path | None = None
    pictures: bool = True
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"

    @property
    def root(self) -> str:
        return self.topic.rstrip("/")


class HistorySettings(Value):
    folder: Annotated[Path, AfterValidator(_with_home)] = Path("history")
    keep_days: float = Field(default=14, gt=0, le=36_500)
    max_gb: float = Field(default=5, ge=0.001, le=1e6)


class WebhookSettings(Filter):
    url: Annotated[SecretStr, AfterValidator(_is_a_receiver)]
    secret: Annotated[SecretStr, AfterValidator(lambda s: _signing_key(s) and s)] | None = None
    ca_file: Path | None = None

    @property
    def signing_key(self) -> bytes | None:
        return _signing_key(self.secret) if self.secret else None


class CamerasFile(Value):
    cameras: dict[Name, Camera] = Field(default_factory=dict)
    history: HistorySettings | None = None
    webhooks: tuple[WebhookSettings, ...] = ()
    mqtt: Broker | None = None

    @property
    def live(self) -> dict[str, Camera]:
        return {name: camera for name, camera in self.cameras.items() if camera.sources}

    def check_labels(self, labels: Sequence[str]) -> None:
        check_classes(self.cameras, labels)
        self._check_filters("label", labels, "the model has no such class")

    @field_validator("webhooks", mode="before")
    @classmethod
    def _has_double_brackets(cls, given: Any) -> Any:
        if isinstance(given, dict):
            raise ValueError("write [[webhooks]], in double brackets, above each")
        return given

    @model_validator(mode="after")
    def _webhooks_can_be_served(self) -> Self:
        urls = [webhook.url for webhook in self.webhooks]
        for number, url in enumerate(urls):
            if url in urls[:number]:
                raise WrongKeyError(("webhooks", number, "url"), "two have the same url")
        rules = {name for camera in self.cameras.values() for name in camera.rules}
        self._check_filters("camera", self.cameras, "there is no such camera")
        self._check_filters("zone", rules, "no camera has such a rule")
        return self

    def _check_filters(self, key: str, known: Collection[str], cause: str) -> None:
        """A slip of the pen would keep every alarm from that receiver, without a word."""
        for number, webhook in enumerate(self.webhooks):
            if unknown := [name for name in getattr(webhook, key) if name not in known]:
                raise WrongKeyError(("webhooks", number, key), f"{unknown[0]!r}: {cause}")


def parse_cameras_file(text: str, origin: Path) -> CamerasFile:
    try:
        with naming_the_line(text, origin):
            return CamerasFile.model_validate(tomllib.loads(text))
    except ValidationError as error:
        told = error.errors()[:_MOST_FAULTS_TOLD]
        faults = [explain_faults([fault]) + _at_line(text, fault["loc"]) for fault in told]
        # Not chained: pydantic's own message quotes the values, and they may hold passwords.
        raise ConfigError(f"{origin}: {'; '.join(faults)}") from None
    except (ValueError, RecursionError) as error:  # also from numbers and lists without end
        raise ConfigError(f"{origin} is not valid TOML: {error}") from error


def read_cameras_file(path: Path) -> CamerasFile:
    return parse_cameras_file(read_text(path), path)


@contextmanager
def naming_the_line(text: str, origin: Path) -> Iterator[None]:
    """For faults that show only when the file is put to use."""
    try:
        yield
    except WrongKeyError as error:
        raise ConfigError(f"{origin}: {error}{_at_line(text, error.keys)}") from error


def _at_line(text: str, keys: Keys) -> str:
    return f" (at line {line})" if (line := line_of(text, keys)) else ""
