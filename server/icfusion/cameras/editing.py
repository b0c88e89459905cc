"""Changing one camera's table in the cameras file, and leaving the rest of the text as it is."""

import hashlib
import json
import tomllib
from collections.abc import Iterator, MutableMapping
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from icfusion._files import atomic_write
from icfusion.errors import ConfigError

HIDDEN = "(hidden)"
SOURCE_KEYS = ("rgb_source", "ir_source", "rgb_options", "ir_options")
"""They may hold passwords, and they make the server open an address or a file."""

_MOST_STEPS = 100
_VERSION_LENGTH = 16
_RULE_TABLE_DEPTH = 3  # cameras.NAME.zones

Table = dict[str, Any]
Keys = tuple[str, ...]


class Shown(NamedTuple):
    settings: Table
    version: str


def shown(text: str, camera: str) -> Shown | None:
    if (table := tomllib.loads(text).get("cameras", {}).get(camera)) is None:
        return None
    settings = table | dict.fromkeys(table.keys() & SOURCE_KEYS, HIDDEN)
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    return Shown(settings, digest.hexdigest()[:_VERSION_LENGTH])


def patched(text: str, camera: str, changes: Table | None) -> str:
    """`changes` is a JSON merge patch: tables merge, and None removes a key or the camera."""
    try:
        expected = tomllib.loads(text)
        steps = list(_steps(expected, {"cameras": {camera: changes}}, ()))
        if len(steps) > _MOST_STEPS:
            raise ConfigError(f"cameras.{camera}: change at most {_MOST_STEPS} keys at once")
        # Removals come last, since a table of dotted keys is gone with its last key.
        for keys, value in sorted(steps, key=lambda step: step[1] is None):
            document = tomlkit.parse(text)  # anew, since tomlkit loses track of scattered tables
            _set(document, keys, value, as_toml=True)
            _set(expected, keys, value, as_toml=False)
            text = tomlkit.dumps(document)
        found = tomllib.loads(text)
    except (TOMLKitError, ValueError, LookupError, RecursionError) as error:
        raise ConfigError(f"cameras.{camera}: this cannot be written as TOML") from error
    if _without_empty(found) != _without_empty(expected):
        raise ConfigError(f"cameras.{camera}: its table is laid out in a way that cannot be edited")
    is_gone_with_its_keys = changes and camera not in found.get("cameras", {})
    return patched(text, camera, {}) if is_gone_with_its_keys else text


def write(path: Path, text: str) -> None:
    if path.exists() and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    with atomic_write(path) as file:
        file.write(text.encode())


def _steps(table: Table, changes: Table, above: Keys) -> Iterator[tuple[Keys, Any]]:
    """Each gives one key a whole new value, or None to remove it."""
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(table.get(key), dict):
            yield from _steps(table[key], change, (*above, key))
        elif change != table.get(key):
            yield (*above, key), _without_nulls(change)


def _set(root: MutableMapping[str, Any], keys: Keys, value: Any, *, as_toml: bool) -> None:
    table = reduce(getitem, keys[:-1], root)
    if value is None:
        del table[keys[-1]]
    else:
        inline = isinstance(table, InlineTable)
        table[keys[-1]] = _laid_out(value, len(keys), inline) if as_toml else value


def _laid_out(value: Any, depth: int, inline: bool) -> Any:
    """A rule goes on one line, under a heading for its camera."""
    if not isinstance(value, dict):
        return value
    inline = inline or depth > _RULE_TABLE_DEPTH
    table = tomlkit.inline_table() if inline else tomlkit.table(is_super_table=depth == 1)
    table.update({key: _laid_out(inner, depth + 1, inline) for key, inner in value.items()})
    return table


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}


def _without_empty(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    inner = {key: _without_empty(each) for key, each in value.items()}
    return {key: each for key, each in inner.items() if each != {}}
