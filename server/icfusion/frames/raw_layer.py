"""The measurement that FLIR and DJI store in a JPEG beside its picture, laid over that picture."""

import math
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from icfusion.frames import flir
from icfusion.frames.jpeg import APP1, APP3, Jpeg
from icfusion.frames.outlines import outlines
from icfusion.frames.pixels import MIN_SIDE, Picture, Pixels, Size, upright

_DJI_LEAST_WIDTH = 160
_DJI_SENSOR = (640, 512)
_COMPARED_WIDTH = 96
_ZOOMS = np.geomspace(1, 8, 43)  # steps of 5%
_CLEAR_AGREEMENT = 0.25
_CLEARLY_BETTER = 1.3


class RawLayer(NamedTuple):
    values: Pixels
    """Upright, and of the picture's view, at the sensor's own resolution."""
    in_celsius: bool


def read_raw_layer(file: Jpeg) -> RawLayer | None:
    """None if the file has none. Raises ValueError if it has a damaged one."""
    if segments := file.contents(APP1, flir.SEGMENT_PREFIX):
        values, in_celsius = flir.read_flir(segments)
    elif (counts := _dji_counts(file)) is not None:
        values, in_celsius = counts, False
    else:
        return None
    picture = file.decode(max(1, file.size[0] // (2 * _COMPARED_WIDTH)))
    return RawLayer(upright(_laid_over(picture, values), file.orientation), in_celsius)


def _dji_counts(file: Jpeg) -> Pixels | None:
    """The segments give no size, and the picture may be an enlargement of the sensor's."""
    if not (data := b"".join(file.contents(APP3))):
        return None
    scale = math.sqrt(len(data) / 2 / math.prod(file.size))
    for width, height in ((round(side * scale) for side in file.size), _DJI_SENSOR):
        if 2 * width * height == len(data) and width >= _DJI_LEAST_WIDTH and height >= MIN_SIDE:
            return np.frombuffer(data, "<u2").reshape(height, width)
    return None  # other makers keep other things in these segments


def _laid_over(picture: Picture, values: Pixels) -> Pixels:
    """A camera turns and zooms only its picture, and keeps no note of it. The outlines tell."""
    height, width = picture.shape[:2]
    is_sideways = (width - height) * (values.shape[1] - values.shape[0]) < 0
    turns = (1, 3) if is_sideways else (0, 1, 2, 3) if width == height else (0, 2)
    shrink = max(width, height) / _COMPARED_WIDTH
    size = max(MIN_SIDE, round(width / shrink)), max(MIN_SIDE, round(height / shrink))
    grey = picture[..., 0] if picture.shape[2] == 1 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    shown = _unit_outlines(grey, size)
    scaled = cv2.normalize(values, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)

    def agreement(view: tuple[int, float]) -> float:
        return float(np.vdot(shown, _unit_outlines(_view(scaled, *view), size)))

    best = (turns[0], 1.0)
    if (plain := agreement(best)) * _CLEARLY_BETTER < 2 * _CLEAR_AGREEMENT:
        zooms = [zoom for zoom in _ZOOMS if min(values.shape) / zoom >= 2 * MIN_SIDE]
        rival = max(product(turns, zooms), key=agreement, default=best)
        if agreement(rival) > max(_CLEAR_AGREEMENT, plain * _CLEARLY_BETTER):
            best = rival
        elif is_sideways:
            best = max(product(turns, [1.0]), key=agreement)
    return _view(values, *best)


def _view(values: Pixels, quarter_turns: int, zoom: float) -> Pixels:
    top, left = (round(side * (1 - 1 / zoom) / 2) for side in values.shape)
    return np.rot90(values[top : len(values) - top, left : values.shape[1] - left], quarter_turns)


def _unit_outlines(grey: Picture, size: Size) -> Pixels:
    method = cv2.INTER_AREA if grey.shape[1] > size[0] else cv2.INTER_CUBIC
    field = outlines(cv2.resize(np.ascontiguousarray(grey), size, interpolation=method))
    return field / (np.linalg.norm(field) or 1)
