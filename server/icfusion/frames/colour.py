"""Colour frames of any depth to 8 bits, and how much colour they hold."""

import math

import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Picture, Pixels

JPEG_TINT = 2.5  # the chroma that compression can give to grey
_OVERLAY_SHARE = 0.15
_BAND_VALUES = 1 << 22  # a large frame is converted in bands, to spare memory
_BLACK = 16
_MOSTLY = 0.7
_RED, _RED_SHARE = 40, 0.01  # levels above the other channels, and a share of the frame
# Floats that peak under these run to 1, or to 255: resampling overshoots a little.
_FRACTIONS_UNDER, _BYTES_UNDER = 2, 400


def to_8_bit_colour(pixels: Pixels) -> Picture:
    """Floats up to 1 are fractions. Otherwise the peak gives the depth: 8, 10, 12... bits."""
    if pixels.dtype == np.uint8:
        return pixels
    bands = in_bands(pixels)
    peak = max(float(_finite(band).max(initial=0)) for band in bands)
    if pixels.dtype.kind == "f" and peak < _BYTES_UNDER:
        full_scale = 1.0 if peak < _FRACTIONS_UNDER else 255.0
    else:
        full_scale = 4.0 ** math.ceil(math.log(max(peak, 256), 4) - 1e-9) - 1
    scaled = (_finite(band).clip(min=0) * (255 / full_scale) for band in bands)
    return np.concatenate([band.clip(max=255).round().astype(np.uint8) for band in scaled])


def in_bands(pixels: Pixels) -> list[Pixels]:
    return np.array_split(pixels, 1 + pixels.size // _BAND_VALUES)


def _finite(pixels: Pixels) -> Pixels:
    with np.errstate(over="ignore"):
        return np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)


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
