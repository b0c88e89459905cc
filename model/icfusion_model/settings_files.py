"""TOML files of settings, of which some ship with the package."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from icfusion._files import read_text
from icfusion._values import Value, explain
from icfusion.errors import ConfigError


def load_settings[T: Value](kind: type[T], name_or_path: str, shipped: Path) -> T:
    """A name stands for that file in the folder `shipped`."""
    named = {file.stem: file for file in sorted(shipped.glob("*.toml"))}
    path = named.get(name_or_path, Path(name_or_path))
    if not path.exists():
        raise ConfigError(f"{path} is neither a file nor one of {', '.join(named)}")
    try:
        return kind.model_validate(tomllib.loads(read_text(path)))
    except ValidationError as error:
        raise ConfigError(f"{name_or_path}: {explain(error)}") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{name_or_path} is not valid TOML: {error}") from error
