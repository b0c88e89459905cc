"""The line on which a key stands in a TOML file. The parser keeps no positions."""

import tomllib
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_MOST_LINES = 5000
_LONGEST_VALUE = 50  # lines

Keys = Sequence[str | int]


def line_of(text: str, keys: Keys) -> int | None:
    """Of the key, or else of the innermost table around it that the file has."""
    lines = text.split("\n")
    if len(lines) > _MOST_LINES or not (depth := _depth(tomllib.loads(text), keys)):
        return None

    def is_there_by(line: int) -> bool:
        for end in range(line, line + _LONGEST_VALUE):
            with suppress(tomllib.TOMLDecodeError):  # that was the middle of a value
                return _depth(tomllib.loads("\n".join(lines[:end]) + "\n"), keys) >= depth
        return True

    return bisect_left(range(len(lines) + 1), True, key=is_there_by)


def _depth(content: Any, keys: Keys) -> int:
    for depth, key in enumerate(keys):
        try:
            content = content[key]
        except LookupError, TypeError:
            return depth
    return len(keys)
