"""Telling from file names which frames make a pair."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Literal

Sensor = Literal["rgb", "ir"]

FRAME_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp", ".pgm", ".ppm", ".npy"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"}
    | {".h264", ".h265", ".hevc"}
)
SENSOR_WORDS: dict[str, Sensor] = {
    **dict.fromkeys(("rgb", "visible", "vis", "vi", "color", "colour"), "rgb"),
    **dict.fromkeys(("ir", "infrared", "thermal", "tir", "lwir", "previewdata"), "ir"),
}

_DJI_LETTERS: dict[str, Sensor] = {"V": "rgb", "W": "rgb", "T": "ir"}  # visible, wide, thermal

_WORDS = "|".join(SENSOR_WORDS)
_SENSOR_IN_STEM = re.compile(rf"[-_ .]({_WORDS})$|^({_WORDS})[-_ .]", re.IGNORECASE)
_ENDINGS = "|".join(suffix[1:] for suffix in FRAME_SUFFIXES)
# What is left of a frame's ending in `a1.png.txt`, and in Roboflow's `a1_jpg.rf.HASH.jpg`.
_LEFT_OVER = re.compile(rf"\.({_ENDINGS})$|(_({_ENDINGS}))?\.rf\.\w+$", re.IGNORECASE)
_LABEL_STUDIO_PREFIX = re.compile(r"^(?!20\d\d[01]\d[0-3]\d)[0-9a-f]{8}(-|__)")  # but no date
_DJI_WITH_A_NOTE = re.compile(r"(DJI_[\d_]+)_([VWT])(_.+)")  # a waypoint's name, or the pilot's
_DJI_TIME_OF_DAY = re.compile(r"(?<=DJI_\d{8})\d{6}(?=_\d{4})")


def split_stem(stem: str) -> tuple[str, Sensor | None]:
    """`FLIR_00002_RGB` is the pair `FLIR_00002`, and the sensor `rgb`."""
    stem = _LEFT_OVER.sub("", stem)
    if found := _SENSOR_IN_STEM.search(stem):
        word = found[1] or found[2]
        return stem[: found.start()] + stem[found.end() :], SENSOR_WORDS[word.lower()]
    if found := _DJI_WITH_A_NOTE.fullmatch(stem):
        return found[1] + found[3], _DJI_LETTERS[found[2]]
    name, _, letter = stem.rpartition("_")
    return (name, _DJI_LETTERS[letter]) if name and letter in _DJI_LETTERS else (stem, None)


def loose_name(name: str) -> str:
    """A pair's name without what tools change, for frames whose exact name has no partner.

    Label Studio puts a hash in front, Roboflow replaces punctuation, and a DJI camera may stamp
    the two frames of one shot a second apart.
    """
    if prefix := _LABEL_STUDIO_PREFIX.match(name):
        name, _ = split_stem(name[prefix.end() :])
    return re.sub(r"[\W_]+", "-", _DJI_TIME_OF_DAY.sub("", name))


def loose_partners[T](
    rgb: Iterable[T], ir: Iterable[T], loose: Callable[[T], Hashable]
) -> dict[T, T]:
    """The RGB name for each thermal name that matches exactly none, and loosely only that one."""
    rgb, ir = set(rgb), set(ir)
    groups: dict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for name in rgb ^ ir:
        groups[loose(name)][name in ir].append(name)
    return {
        thermal[0]: colour[0]
        for colour, thermal in groups.values()
        if len(colour) == len(thermal) == 1
    }


def visible_files(folder: Path) -> list[Path]:
    """Every file below a folder, less what systems and editors hide there."""
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)
