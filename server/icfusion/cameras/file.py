"""The cameras file: the cameras, and where their events go."""

import tomllib
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, ValidationError

from icfusion._files import read_text
from icfusion._values import Value, explain
from icfusion.cameras.camera import Camera
from icfusion.errors import ConfigError
from icfusion.options import Name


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


class Broker(Value):
    url: Annotated[SecretStr, AfterValidator(_is_a_broker)]
    topic: str = Field(default="icfusion", pattern=r"^[^#+$\x00][^#+\x00]*$", max_length=200)
    ca_file: Path | None = None


class CamerasFile(Value):
    cameras: dict[Name, Camera] = Field(default_factory=dict)
    mqtt: Broker | None = None

    @property
    def live(self) -> dict[str, Camera]:
        return {name: camera for name, camera in self.cameras.items() if camera.sources}


def parse_cameras_file(text: str, origin: Path) -> CamerasFile:
    try:
        return CamerasFile.model_validate(tomllib.loads(text))
    except ValidationError as error:
        # Not chained: pydantic's own message quotes the values, and they may hold passwords.
        raise ConfigError(f"{origin}: {explain(error)}") from None
    except (ValueError, RecursionError) as error:  # also from numbers and lists without end
        raise ConfigError(f"{origin} is not valid TOML: {error}") from error


def read_cameras_file(path: Path) -> CamerasFile:
    return parse_cameras_file(read_text(path), path)
