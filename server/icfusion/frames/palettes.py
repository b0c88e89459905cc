"""False colour back to intensity."""

import math
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.frames.colour import JPEG_TINT, chroma, in_bands, sample
from icfusion.frames.decode import Picture

Palette = Literal[
    "auto", "white-hot", "black-hot",
    "ironbow", "rainbow", "lava", "red-hot", "hot",
    "inferno", "magma", "plasma", "viridis", "jet", "turbo",
]  # fmt: skip
Colours = NDArray[np.float32]
"""(n, 3): red, green and blue"""

# Makers give one name to several ramps. Each is its turning points, from cold (0) to hot (100).
_RAMPS = {
    "ironbow": [
        "0:001118 6:0a025e 12:3e008e 25:8f02a8 37:ca2282 50:ef5240 62:ff890a 75:ffbf00 87:ffeb46 "
        "94:fbfa94 100:f4ffff",
        "0:000000 12:1f0076 37:ba078d 50:e03931 62:ee6d0c 88:ffe01e 100:ffffff",
        "0:00000a 4:00005a 10:20008c 20:78009d 30:b00298 40:cf2070 50:e54616 62:f27800 75:fcb000 "
        "87:ffe020 100:fffff6",
    ],
    "rainbow": [
        "0:01034a 12:003a95 24:006fdf 33:0f958c 40:59b327 50:c7d400 56:edd008 63:ff9b18 70:fb213b "
        "75:f71a51 87:fb8f8f 100:ffe9d4",
        "0:000000 14:0000ff 33:00ffff 50:00ff00 67:ffff00 86:ff0000 100:ffffff",
        "0:000004 5:010133 14:001577 27:006cfb 36:008886 44:009e06 54:93cb0a 63:f9f70e 73:ff830b "
        "81:f52406 86:fd554a 100:fdfdfc",
        "0:000070 12:0030c0 26:007a87 35:16b033 44:70f309 52:d1fe00 60:fdc900 68:fe7300 76:fd1304 "
        "86:fc0093 95:fe0ce4 100:ff60ff",
    ],
    "red-hot": ["0:000000 78:fafafa 92:ff5858 100:d00810"],
    "lava": [
        "0:101010 8:2c4a9c 17:0d699e 31:0e8983 39:783a79 55:c22230 63:ee3f2c 71:ed5e0c 92:ebca0c "
        "100:ebebeb",
    ],
}
_OPENCV_MAPS = {
    "rainbow": cv2.COLORMAP_RAINBOW,
    "hot": cv2.COLORMAP_HOT,
    "inferno": cv2.COLORMAP_INFERNO,
    "magma": cv2.COLORMAP_MAGMA,
    "plasma": cv2.COLORMAP_PLASMA,
    "viridis": cv2.COLORMAP_VIRIDIS,
    "jet": cv2.COLORMAP_JET,
    "turbo": cv2.COLORMAP_TURBO,
}
_LUMA_WEIGHTS = [0.299, 0.587, 0.114]
_TINT_BELOW = 0.2  # of the chroma: how much it may vary among colours of one brightness
_FIT_SAMPLES = 600
_OVERLAY_SHARE = 0.2
# Distances between colours, whose channels run from 0 to 255.
_MOST_MISFIT = 16
_MOST_MISFIT_IF_RED_IS_COLD = 5
_STRAY_DISTANCE = 45
_VIVID = 30
_MOST_MISFIT_OF_CHROMA = 0.25  # a dark photograph is near every ramp's black
_MOST_STRAYS = 0.16
_COLDEST_SHARE = 0.04
_COST_OF_NO_COLD = 20
_DARK = 110
_NO_WEIGHT = 30  # a larger exponent gives denormal floats, which are slow
_JUMP, _MOST_JUMPS = 40, 0.02
_JUMP_GRID, _JUMP_REACH = 8, 3


class Inverted(NamedTuple):
    places: Picture
    """Each pixel's place on the ramp, from cold to hot."""
    fits: bool


@cache
def ramps() -> list[tuple[str, Colours]]:
    """Each known ramp's name and its 256 colours."""
    levels = np.arange(256, dtype=np.uint8)
    found = []
    for name, variants in _RAMPS.items():
        for variant in variants:
            points = [point.split(":") for point in variant.split()]
            places = [int(place) * 2.55 for place, _ in points]
            channels = zip(*(bytes.fromhex(colour) for _, colour in points), strict=True)
            found.append((name, np.stack([np.interp(levels, places, c) for c in channels], axis=1)))
    for name, code in _OPENCV_MAPS.items():
        found.append((name, cv2.applyColorMap(levels[None], code)[0, :, ::-1]))
    return [(name, colours.astype(np.float32)) for name, colours in found]


def inverted(pixels: Picture, palette: Palette = "auto") -> Inverted:
    """By the ramp that comes nearest, of all or of those that go by the palette's name."""
    colours = sample(pixels, _FIT_SAMPLES).reshape(-1, 3).astype(np.float32)
    # Text and markers are mostly grey, so grey says little about the ramp.
    tinted = chroma(colours) > JPEG_TINT
    tinted |= not tinted.any()
    distances, coldest, costs = {}, {}, {}
    for index, (name, ramp) in enumerate(ramps()):
        if palette in ("auto", name):
            squared = _squared_distances(colours, ramp[::2])
            nearest = squared.argmin(axis=1)
            distances[index] = np.sqrt(squared[np.arange(len(colours)), nearest][tinted].clip(0))
            # Gain control paints the coldest things cold, so a ramp's cold end should show.
            coldest[index] = np.sort(nearest)[int(_COLDEST_SHARE * len(nearest))] / len(ramp[::2])
            cost = distances[index].clip(0, _STRAY_DISTANCE).mean()
            costs[index] = cost + _COST_OF_NO_COLD * coldest[index]
    best = min(costs, key=costs.__getitem__)
    packed = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR565).view("<u2")[..., 0]
    places = np.concatenate([_places(best).take(band) for band in in_bands(packed)])
    fits = coldest[best] < 0.5 and _lie_on(ramps()[best][1], colours[tinted], distances[best])
    return Inverted(places, bool(fits) and not _jumps(pixels, places))


def _lie_on(ramp: Colours, colours: Colours, distances: NDArray[np.floating]) -> bool:
    chromas = chroma(colours)
    # OpenCV's rainbow runs against every camera's, so a near miss would swap hot and cold.
    red_is_cold = ramp[0].argmax() == 0 and chroma(ramp[0]) > _VIVID
    limit = _MOST_MISFIT_IF_RED_IS_COLD if red_is_cold else _MOST_MISFIT
    if _trimmed_mean(distances) > min(limit, _MOST_MISFIT_OF_CHROMA * float(chromas.mean())):
        return False
    return bool(((distances > _STRAY_DISTANCE) & (chromas > _VIVID)).mean() <= _MOST_STRAYS)


def _jumps(pixels: Picture, places: Picture) -> bool:
    """Whether the places have outlines where the colours have none."""
    here = np.s_[::_JUMP_GRID, :-_JUMP_REACH:_JUMP_GRID]
    beside = np.s_[::_JUMP_GRID, _JUMP_REACH::_JUMP_GRID]
    in_colour = np.linalg.norm(pixels[here].astype(np.float32) - pixels[beside], axis=-1)
    in_place = np.abs(places[here].astype(np.float32) - places[beside])
    return bool((in_place > np.maximum(in_colour, _JUMP)).mean() > _MOST_JUMPS)


def follows_brightness(pixels: Picture) -> bool:
    """Whether brightness alone gives a pixel's colour, as in sepia and in few photographs."""
    colours = sample(pixels).reshape(-1, 3).astype(np.float32)
    colours = colours[np.argsort(colours @ _LUMA_WEIGHTS, kind="stable")]
    # A rainbow's colours can be put in order of brightness too, but its dimmest one is not dark.
    if np.median(colours[: len(colours) // 10 + 1].max(axis=1)) > _DARK:
        return False
    return bool(chroma(np.diff(colours, axis=0)).mean() < _TINT_BELOW * chroma(colours).mean())


@cache
def _places(ramp: int) -> Picture:
    """The place on a ramp, for every colour of 5, 6 and 5 bits."""
    codes = np.arange(1 << 16)
    colours = np.stack(
        [(codes >> 11) * 8 + 3.5, (codes >> 5 & 63) * 4 + 1.5, (codes & 31) * 8 + 3.5]
    )
    chunks = np.split(colours.T.astype(np.float32), 16)
    return np.concatenate([_blended(chunk, ramps()[ramp][1]) for chunk in chunks])


def _blended(colours: Colours, ramp: Colours) -> Picture:
    """A colour off the ramp gets a mean of the places about as near, so that it makes no step."""
    squared = _squared_distances(colours, ramp).clip(0)
    nearest = squared.min(axis=1, keepdims=True)
    weights = np.exp(-((squared - nearest) / (nearest + 1)).clip(max=_NO_WEIGHT))
    places = weights @ np.arange(len(ramp), dtype=np.float32) / weights.sum(axis=1)
    return np.asarray(places.round(), np.uint8)


def _squared_distances(colours: Colours, ramp: Colours) -> Colours:
    return (colours**2).sum(axis=1)[:, None] - 2 * colours @ ramp.T + (ramp**2).sum(axis=1)


def _trimmed_mean(values: NDArray[np.floating]) -> float:
    return float(np.sort(values)[: math.ceil(len(values) * (1 - _OVERLAY_SHARE))].mean())
