"""Colour frames of any depth to 8 bits, and how much colour they hold."""

import math

import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Picture, Pixels

JPEG_TINT = 2.5
_OVERLAY_SHARE = 0.15
_BLACK = 16
_MOSTLY = 0.7
_RED, _RED_SHARE = 40, 0.01


def to_8_bit_colour(pixels: Pixels) -> Picture:
    """Floats up to 1 are fractions. Otherwise the peak gives the depth: 8, 10, 12... bits."""
    if pixels.dtype == np.uint8:
        return pixels
    with np.errstate(over="ignore"):
        values = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    peak = float(values.max())
    if pixels.dtype.kind == "f" and peak < 400:  # resampling overshoots a little
        full_scale = 1.0 if peak < 2 else 255.0
    else:
        full_scale = 4.0 ** math.ceil(math.log(max(peak, 256), 4) - 1e-9) - 1
    values *= 255 / full_scale
    return values.clip(0, 255, out=values).round(out=values).astype(np.uint8)


def sample(pixels: Pixels, count: int = 1000) -> Pixels:
    """About `count` pixels, on a grid."""
    step = max(1, round(math.sqrt(pixels.shape[0] * pixels.shape[1] / count)))
    return pixels[min(step, len(pixels)) // 2 :: step, ::step]


def chroma(colours: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each colour's distance from grey."""
    return np.linalg.norm(colours - colours.mean(axis=-1, keepdims=True), axis=-1)  # type: ignore[no-any-return]


def is_grey(pixels: Picture) -> bool:
    """True also with a little JPEG tint, or with coloured text and markers on top."""
    if pixels.ndim == 2:
        return True
    return bool((chroma(sample(pixels).astype(np.float32)) > JPEG_TINT).mean() < _OVERLAY_SHARE)


def is_mostly_grey(pixels: Picture) -> bool:
    """Grey under a large coloured overlay or isotherm. Black is grey in a photograph too."""
    colours = sample(pixels).reshape(-1, 3).astype(np.float32)
    lit = colours[colours.max(axis=1) > _BLACK]
    return bool((chroma(lit) <= JPEG_TINT).sum() > _MOSTLY * len(lit))


def has_red_areas(pixels: Picture) -> bool:
    """More red than a marker or a line of text has."""
    colours = sample(pixels).astype(np.int16)
    return bool((colours[..., 0] - colours[..., 1:].max(axis=-1) > _RED).mean() > _RED_SHARE)
