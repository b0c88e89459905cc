"""Whatever came as the thermal frame, to one channel of intensities."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from icfusion.errors import InputError
from icfusion.frames import palettes
from icfusion.frames.blank import shows_nothing
from icfusion.frames.colour import has_red_areas, is_grey, is_mostly_grey, sample, to_8_bit_colour
from icfusion.frames.decode import Frame
from icfusion.frames.palettes import Palette
from icfusion.frames.pixels import Picture, Pixels
from icfusion.frames.raw_layer import read_raw_layer
from icfusion.frames.yuyv import is_stacked


class Intensity(NamedTuple):
    values: Pixels
    warnings: tuple[str, ...] = ()
    in_celsius: bool = False
    black_hot: bool = False
    is_raw_layer: bool = False
    """Its file says what it measures, so a profile's `unit` does not apply."""
    is_raw: bool = False
    """One deep channel, which no lossy video has."""


def read_intensity(
    frame: Frame, palette: Palette, crop: Callable[[Pixels], Pixels] = np.asarray
) -> Intensity:
    """`crop` picks the part to use, at any resolution. What it cuts off has no say."""
    warnings: tuple[str, ...] = ()
    try:
        if frame.jpeg and (layer := read_raw_layer(frame.jpeg)):
            return Intensity(
                crop(layer.values), in_celsius=layer.in_celsius, is_raw_layer=True, is_raw=True
            )
    except ValueError:
        warnings = ("ir: this JPEG's radiometric layer is unreadable, so its picture was used",)

    pixels = frame.pixels(crop=crop)
    if is_stacked(pixels):
        height, width = pixels.shape
        raise InputError(
            "ir",
            "this is a picture above its temperatures, as from a Topdon or InfiRay camera. Give "
            f'its profile crop = [0, {height // 2}, {width}, {height}] and unit = "1/64 kelvin"',
        )
    is_raw = pixels.ndim == 2 and pixels.dtype != np.uint8
    if pixels.ndim == 3 and _has_equal_channels(pixels):
        is_deep = pixels.dtype != np.uint8
        pixels = np.ascontiguousarray(pixels[..., 0]) if is_deep else _brightest_channel(pixels)
    if pixels.ndim == 2:
        return Intensity(pixels, warnings, black_hot=palette == "black-hot", is_raw=is_raw)

    colours = to_8_bit_colour(pixels)
    no_signal = np.ptp(sample(colours), axis=(0, 1)).max() <= 1
    if palette in ("white-hot", "black-hot") or no_signal:
        return Intensity(_brightest_channel(colours), warnings, black_hot=palette == "black-hot")
    if is_grey(colours):
        if palette == "red-hot" or has_red_areas(colours):
            return Intensity(palettes.inverted(colours, "red-hot").places, warnings)
        return Intensity(_brightest_channel(colours), warnings)
    places, fits = palettes.inverted(colours, palette)
    if fits:
        return Intensity(places, warnings)
    if palette != "auto":
        doubt = f"ir: its colours fit {palette} badly, so hot and cold may be misread"
        return Intensity(places, (*warnings, doubt))
    if is_mostly_grey(colours):
        return Intensity(_brightest_channel(colours), warnings)
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    if shows_nothing(grey):  # a stuck shutter shows too little of its palette to tell it
        return Intensity(grey, warnings)
    if palettes.follows_brightness(colours):
        warnings += ("ir: the palette is not a known one, so brighter was taken as hotter",)
        return Intensity(grey, warnings)
    raise InputError(
        "ir",
        "its colours fit no known palette. If it is a photograph, rgb and ir may be swapped. If it "
        "is thermal, set the camera to white-hot, or name its palette with `palette`; white-hot "
        "goes by brightness" + "".join(f". {w}" for w in warnings),
    )


def _has_equal_channels(pixels: Pixels) -> bool:
    colours = sample(pixels)
    return colours[..., 0].tobytes() == colours[..., 1].tobytes() == colours[..., 2].tobytes()


def _brightest_channel(colours: Picture) -> Picture:
    """Not luminance: cameras paint their hottest pixels red, which would come out dark."""
    red, green, blue = cv2.split(colours)
    return cv2.max(cv2.max(red, green, dst=red), blue, dst=red)
