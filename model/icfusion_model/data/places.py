"""What a file's path says: its sensor, its split, and the pair that it belongs to."""

import re
from pathlib import PurePath, PureWindowsPath
from typing import NamedTuple

from icfusion.frames.names import FRAME_SUFFIXES, SENSOR_WORDS, Sensor, loose_name, split_stem

TRAIN_OR_VAL = "trainval"

_SPLITS = {
    "train": "train", "training": "train", "test": "test", "testing": "test",
    "val": "val", "valid": "val", "validate": "val", "validation": "val", "minival": "val",
    "eval": "val", "evaluation": "val", "holdout": "val", "trainval": TRAIN_OR_VAL,
}  # fmt: skip
_FILLER = {"images", "image", "jpegimages", "data", "labels", "label", "annotations", "annotation"}
# As in `train2017`, `valset` and `TestImages`.
_SPLIT_WORD = re.compile(rf"({'|'.join(_SPLITS)})(?:sets?|split|{'|'.join(_FILLER)})?(\d*)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")  # as in `GateTrain`


class Key(NamedTuple):
    """Equal for the two frames of a pair."""

    split: str
    folders: tuple[str, ...]
    stem: str

    def loose(self) -> Key:
        return self._replace(stem=loose_name(self.stem))

    def __str__(self) -> str:
        return "/".join((*self.folders, self.stem))


def split_named(name: str) -> str:
    """The split that a name such as `align_validation` or `train2017` stands for, if any.

    The last word counts, since VOC's `train_val.txt` is about railway trains.
    """
    for words in (_words(name), _words(_HUMP.sub(" ", name))):
        if named := [found for word in words if (found := _SPLIT_WORD.fullmatch(word))]:
            return _SPLITS[named[-1][1]]
    return ""


def locate(path: PurePath) -> tuple[Key, Sensor | None]:
    """`path` is relative to the data set's folder."""
    split, sensor, folders = "", None, []
    for folder in path.parent.parts:
        split = split_named(folder) or split
        words = [found[2] if (found := _SPLIT_WORD.fullmatch(w)) else w for w in _words(folder)]
        named = {SENSOR_WORDS[word] for word in words if word in SENSOR_WORDS}
        sensor = named.pop() if len(named) == 1 else sensor
        folders += [word for word in words if word not in {"", *SENSOR_WORDS, *_FILLER}]
    stem, sensor_in_stem = split_stem(path.stem)
    return Key(split, tuple(folders), stem), sensor or sensor_in_stem


def as_path(written: str) -> PurePath:
    """A frame's name in a label or list file, which may lack its ending or come from Windows."""
    path = PureWindowsPath(written.strip())
    return path if path.suffix.lower() in FRAME_SUFFIXES else PureWindowsPath(f"{path}.jpg")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())
