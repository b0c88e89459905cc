"""False colour back to intensity."""

from functools import cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.frames.colour import chroma, sample
from icfusion.frames.decode import Picture

Palette = Literal[
    "auto", "white-hot", "black-hot",
    "ironbow", "rainbow", "lava", "hot", "inferno", "magma", "plasma", "viridis", "jet", "turbo",
]  # fmt: skip
Colours = NDArray[np.float32]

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
    ],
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
_FITS_BELOW = 0.3
_TINT_BELOW = 0.2
_OVERLAY_SHARE = 0.2
_OVERLAY_DISTANCE = 70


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


def inverted(pixels: Picture, palette: Palette = "auto") -> Picture | None:
    """Each pixel's place on the ramp that fits best. With `auto`, None if no ramp fits."""
    colours = sample(pixels, 400).reshape(-1, 3).astype(np.float32)
    misfits = {
        index: np.sqrt(
            _squared_distances(colours, ramp[::2]).min(axis=1).clip(0, _OVERLAY_DISTANCE**2)
        )
        for index, (name, ramp) in enumerate(ramps())
        if palette in ("auto", name)
    }
    best = min(misfits, key=lambda index: misfits[index].mean())
    # Relative to the colour that there is, since a dark photograph is near every ramp's black.
    limit = min(_FITS_BELOW * _trimmed_mean(chroma(colours)), _OVERLAY_DISTANCE / 2)
    if palette == "auto" and _trimmed_mean(misfits[best]) > limit:
        return None
    packed = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR565).view("<u2")[..., 0]
    return _places(best).take(packed)


def follows_brightness(pixels: Picture) -> bool:
    """Whether brightness alone gives a pixel's colour, as in sepia and in few photographs."""
    colours = sample(pixels).reshape(-1, 3).astype(np.float32)
    colours = colours[np.argsort(colours @ [0.299, 0.587, 0.114], kind="stable")]
    return bool(chroma(np.diff(colours, axis=0)).mean() < _TINT_BELOW * chroma(colours).mean())


@cache
def _places(ramp: int) -> Picture:
    """The nearest place on a ramp, for every colour of 5, 6 and 5 bits."""
    codes = np.arange(1 << 16)
    colours = np.stack(
        [(codes >> 11) * 8 + 3.5, (codes >> 5 & 63) * 4 + 1.5, (codes & 31) * 8 + 3.5]
    )
    chunks = np.split(colours.T.astype(np.float32), 16)
    nearest = [_squared_distances(chunk, ramps()[ramp][1]).argmin(axis=1) for chunk in chunks]
    return np.concatenate(nearest).astype(np.uint8)


def _squared_distances(colours: Colours, ramp: Colours) -> Colours:
    return (colours**2).sum(axis=1)[:, None] - 2 * colours @ ramp.T + (ramp**2).sum(axis=1)


def _trimmed_mean(values: NDArray[np.floating]) -> float:
    return float(np.sort(values)[: round(len(values) * (1 - _OVERLAY_SHARE))].mean())
