"""What names YOLO's classes: a text file with one a line, or Ultralytics' data.yaml."""

import re
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, NonNegativeInt

from icfusion._files import read_text

_TEXT_LISTS = ("classes.txt", "labels.txt", "obj.names", "classes.names", "_darknet.labels")
_YAML_SUFFIXES = (".yaml", ".yml")
_YAML_NULLS = ("", "~", "null")
_COMMENT = re.compile(r"\s#\s.*")
_HEADING_WORD = r"class(?:es)?|names?|labels?|categor(?:y|ies)|id|index|list|of"
_NOT_A_NAME = re.compile(
    rf"""(//|- |[;%"']).*|.*:|\[?(?:(?:{_HEADING_WORD})[\s_,]*)+]?""", re.IGNORECASE
)
_NUMBERED = re.compile(r"(\d+)(?:\s*[:,.=)]\s*|\s+(?:- )?)(.+)")


def _by_number(names: object) -> object:
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    return dict(enumerate(names)) if isinstance(names, list) else names


def _as_list(paths: object) -> object:
    return [paths] * (paths not in _YAML_NULLS) if isinstance(paths, str) else paths


_Paths = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class ClassList(BaseModel):
    names: Annotated[dict[NonNegativeInt, str], BeforeValidator(_by_number)] = {}
    nc: Annotated[int | None, BeforeValidator(lambda nc: None if nc in _YAML_NULLS else nc)] = None
    kpt_shape: list[int] | None = None
    path: str = ""
    train: _Paths = Field(default=(), validation_alias=AliasChoices("train", "train_rgb"))
    val: _Paths = Field(
        default=(), validation_alias=AliasChoices("val", "valid", "validation", "val_rgb")
    )
    test: _Paths = Field(default=(), validation_alias=AliasChoices("test", "test_rgb"))
    """Folders of frames, or files that list them, counted from `path`."""


def is_class_list(file: Path) -> bool:
    if file.suffix.lower() not in _YAML_SUFFIXES:
        return file.name.lower() in _TEXT_LISTS
    return file.stem.lower() in ("data", "dataset") or b"\nnames:" in b"\n" + file.read_bytes()


def read_class_list(file: Path) -> ClassList:
    if file.suffix.lower() in _YAML_SUFFIXES:
        # This loader keeps all as text, so that classes called `no` or `007` keep their names.
        listed = ClassList.model_validate(yaml.load(read_text(file), yaml.BaseLoader))
    else:
        listed = ClassList(names=_names_in(read_text(file)))
    if listed.names and listed.nc not in (None, len(listed.names)):
        raise ValueError(f"nc is {listed.nc}, but there are {len(listed.names)} names")
    for name in listed.names.values():
        if not name or not name.isprintable() or "," in name:
            raise ValueError(f"{name!r} is not the name of one class. Give each its own line")
    return listed


def _names_in(text: str) -> dict[int, str]:
    kept = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("#"))
    lines = [_COMMENT.sub("", line).strip() for line in kept.strip().splitlines()]
    if odd := next(filter(_NOT_A_NAME.fullmatch, lines), None):
        raise ValueError(f"{odd!r} is not the name of a class. Begin a heading with #")
    if [line for line in lines if line.isdigit()] == lines[:1] == [str(len(lines) - 1)]:
        raise ValueError(f"{lines[0]!r} seems to count the classes. Remove that line")
    names = {int(found[1]): found[2] for found in filter(None, map(_NUMBERED.fullmatch, lines))}
    if len(names) == len(list(filter(None, lines))):
        return names
    if "" in lines:
        raise ValueError(
            f"an empty line follows {lines[lines.index('') - 1]!r}, and tools differ on whether "
            "that counts as a class. Remove it, or number the lines, as in `0 person`"
        )
    return dict(enumerate(lines))
