"""Telling from file names which frames make a pair."""

import os
import re
from pathlib import Path
from typing import Literal

Sensor = Literal["rgb", "ir"]

FRAME_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp", ".pgm", ".ppm", ".npy"}
)
SENSOR_WORDS: dict[str, Sensor] = {
    **dict.fromkeys(("rgb", "visible", "vis", "vi", "color", "colour"), "rgb"),
    **dict.fromkeys(("ir", "infrared", "thermal", "lwir", "previewdata"), "ir"),
}

_WORDS = "|".join(SENSOR_WORDS)
_SENSOR_IN_STEM = re.compile(rf"[-_ .]({_WORDS})$|^({_WORDS})[-_ .]", re.IGNORECASE)


def split_stem(stem: str) -> tuple[str, Sensor | None]:
    """`FLIR_00002_RGB` is the pair `FLIR_00002`, and the sensor `rgb`."""
    found = _SENSOR_IN_STEM.search(stem)
    if found is None:
        return stem, None
    word = found[1] or found[2]
    return stem[: found.start()] + stem[found.end() :], SENSOR_WORDS[word.lower()]


def visible_files(folder: Path) -> list[Path]:
    """Every file below a folder, less what systems and editors hide there."""
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)
