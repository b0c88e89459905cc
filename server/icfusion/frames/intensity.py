"""Whatever came as the thermal frame, to one channel of intensities."""

from typing import NamedTuple

import cv2
import numpy as np

from icfusion.errors import InputError
from icfusion.frames import palettes
from icfusion.frames.colour import is_grey, sample, to_8_bit_colour
from icfusion.frames.decode import Frame
from icfusion.frames.palettes import Palette
from icfusion.frames.pixels import Picture, Pixels, upright
from icfusion.frames.temperature import flir_celsius


class Intensity(NamedTuple):
    values: Pixels
    warnings: tuple[str, ...] = ()
    in_celsius: bool = False
    black_hot: bool = False


def read_intensity(frame: Frame, palette: Palette) -> Intensity:
    warnings: tuple[str, ...] = ()
    if frame.flir_file is not None:
        try:
            celsius = upright(flir_celsius(frame.flir_file), frame.orientation)
            return Intensity(celsius, in_celsius=True)
        except ImportError:
            warnings = ("ir: install the radiometric extra to read this JPEG's temperatures",)
        except Exception:  # the parser raises all kinds of things on records it does not know
            warnings = ("ir: this JPEG's radiometric layer is unreadable, so its picture was used",)

    pixels = frame.pixels()
    if pixels.ndim == 3 and _has_equal_channels(pixels):
        is_deep = pixels.dtype != np.uint8
        pixels = np.ascontiguousarray(pixels[..., 0]) if is_deep else _brightest_channel(pixels)
    if pixels.ndim == 2:
        return Intensity(pixels, warnings, black_hot=palette == "black-hot")

    colours = to_8_bit_colour(pixels)
    no_signal = np.ptp(sample(colours), axis=(0, 1)).max() <= 1
    if palette in ("white-hot", "black-hot") or no_signal or is_grey(colours):
        return Intensity(_brightest_channel(colours), warnings, black_hot=palette == "black-hot")
    if (places := palettes.inverted(colours, palette)) is not None:
        return Intensity(places, warnings)
    if palettes.follows_brightness(colours):
        warnings += ("ir: the palette is not a known one, so brighter was taken as hotter",)
        return Intensity(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY), warnings)
    raise InputError(
        "ir",
        "this looks like a colour photograph, so rgb and ir may be swapped. If it is a thermal "
        "frame in false colour, "
        "name its palette with `palette`; white-hot goes by brightness"
        + "".join(f". {w}" for w in warnings),
    )


def _has_equal_channels(pixels: Pixels) -> bool:
    colours = sample(pixels)
    return colours[..., 0].tobytes() == colours[..., 1].tobytes() == colours[..., 2].tobytes()


def _brightest_channel(colours: Picture) -> Picture:
    """Not luminance: cameras paint their hottest pixels red, which would come out dark."""
    red, green, blue = cv2.split(colours)
    return cv2.max(cv2.max(red, green, dst=red), blue, dst=red)
