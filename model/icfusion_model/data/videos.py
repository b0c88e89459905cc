"""Frames of a video, or of a pair of videos, as the content of picture files."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from icfusion.errors import DatasetError
from icfusion.frames.decode import Pixels


def sampled(
    rgb: Path | None, ir: Path | None, every: float
) -> Iterator[tuple[int, bytes | None, bytes | None]]:
    """A frame's number and its pictures, every so many seconds, where all videos have one."""
    try:
        from icfusion.frames.video import Video, paired
    except ModuleNotFoundError as error:
        raise DatasetError(f"{rgb or ir} needs icfusion's `video` extra") from error

    videos, due = (Video(rgb, "rgb") if rgb else None, Video(ir, "ir") if ir else None), 0.0
    for number, (time, colour, thermal) in enumerate(paired(*videos)):
        if time >= due and (colour is None, thermal is None) == (rgb is None, ir is None):
            due = (time // every + 1) * every
            yield number, _encoded(colour, lossy=True), _encoded(thermal, lossy=False)


def suffix_of(content: bytes) -> str:
    return ".png" if content.startswith(b"\x89PNG") else ".jpg"


def _encoded(pixels: Pixels | None, lossy: bool) -> bytes | None:
    if pixels is None:
        return None
    kind = ".jpg" if lossy and pixels.dtype == np.uint8 else ".png"
    return cv2.imencode(kind, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()
