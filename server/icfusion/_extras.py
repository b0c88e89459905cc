"""Imports of what the plain install lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from icfusion.errors import ConfigError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(
            f"this needs {error.name}. Install icfusion with its `{extra}` extra"
        ) from error
