"""What a file's path says: its sensor, its split, and the pair that it belongs to."""

import re
from pathlib import PurePath, PureWindowsPath
from typing import NamedTuple

from icfusion.frames.names import FRAME_SUFFIXES, SENSOR_WORDS, Sensor, split_stem

_SPLITS = {
    "train": "train", "training": "train", "test": "test", "testing": "test",
    "val": "val", "valid": "val", "validation": "val",
}  # fmt: skip
_FILLER = {"images", "image", "jpegimages", "data", "labels", "label", "annotations", "annotation"}


class Key(NamedTuple):
    """Equal for the two frames of a pair."""

    split: str
    folders: tuple[str, ...]
    stem: str

    def __str__(self) -> str:
        return "/".join((*self.folders, self.stem))


def split_named(name: str) -> str:
    """The split that a name such as `align_validation` or `train2017` stands for, if any."""
    return next(
        (_SPLITS[word] for word in re.findall("[a-z]+", name.lower()) if word in _SPLITS), ""
    )


def locate(path: PurePath) -> tuple[Key, Sensor | None]:
    """`path` is relative to the data set's folder."""
    split, sensor, folders = "", None, []
    for folder in path.parent.parts:
        words = re.findall(r"[^\W_]+", folder.lower())
        split = next((_SPLITS[word] for word in words if word in _SPLITS), split)
        named = {SENSOR_WORDS[word] for word in words if word in SENSOR_WORDS}
        sensor = named.pop() if len(named) == 1 else sensor
        folders += [word for word in words if word not in {*_SPLITS, *SENSOR_WORDS, *_FILLER}]
    stem, sensor_in_stem = split_stem(path.stem)
    return Key(split, tuple(folders), stem), sensor or sensor_in_stem


def as_path(written: str) -> PurePath:
    """A frame's name in a label or list file, which may lack its ending or come from Windows."""
    path = PureWindowsPath(written.strip())
    return path if path.suffix.lower() in FRAME_SUFFIXES else PureWindowsPath(f"{path}.jpg")
