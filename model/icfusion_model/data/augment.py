"""What other cameras, and failing ones, do to a pair's pixels."""

from typing import Annotated, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from icfusion._values import Value
from icfusion.frames.decode import Picture

Chance = Annotated[float, Field(ge=0, le=1)]

_RAMP = np.linspace(0, 1, 256)


class Augmentation(Value):
    layout: Literal["mosaic", "zoom-and-crop"] = "mosaic"
    """`mosaic` fills the frame with views of objects; `zoom-and-crop` is the authors' way."""
    mosaic: Chance = 1.0
    """Of four views in a frame and not one."""
    mixup: Chance = 0.0
    """Of two frames blended into one, with the objects of both."""
    scales: tuple[PositiveFloat, PositiveFloat] = (0.6, 2.0)
    """The range of a view's magnification, next to the served frame's."""
    squeezes: tuple[PositiveFloat, PositiveFloat] = (0.85, 1.25)
    """Under one, people are short, as from above. Over one they are thin, as in a wide frame."""
    tilted: Chance = 0.0
    """Of a view turned by some degrees, as people lean near the edges of a high camera's."""
    other_camera: Chance = 0.0
    """Of another tone curve, colour, sharpness and noise, for each sensor of each view."""
    black_hot: Chance = 0.0
    misaligned: Chance = 0.0
    narrow_ir: Chance = 0.0
    """Of a thermal lens that sees only part of the view."""
    without_rgb: Chance = 0.0
    without_ir: Chance = 0.0


def as_other_rgb_camera(rgb: Picture, rng: np.random.Generator) -> Picture:
    saturation = 0.0 if rng.random() < 0.2 else rng.uniform(0.5, 1.4)  # night mode is grey
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    balance = rng.uniform(0.85, 1.15, (3, 1)) if saturation else 1.0
    rgb = cv2.transform(rgb, mix * balance)
    curve = _RAMP ** log_uniform(0.5, 1.5, rng) * rng.uniform(0.6, 1.3) + rng.uniform(-0.05, 0.12)
    return _degraded(_toned(rgb, curve), 2.0, rng)


def as_other_thermal_camera(ir: Picture, rng: np.random.Generator) -> Picture:
    curve = _RAMP ** log_uniform(0.4, 1.4, rng)
    if rng.random() < 0.4:  # most cameras' gain control equalises the histogram in part
        equalised = np.bincount(ir[::2, ::2].ravel(), minlength=256).cumsum()
        curve += rng.uniform(0.2, 0.9) * (equalised / equalised[-1] - curve)
    floor = rng.uniform(-0.08, 0.25)
    ir = _toned(ir, floor + curve * (rng.uniform(0.75, 1.2) - floor))
    if rng.random() < 0.2:  # "detail enhancement" rings every edge
        amount = rng.uniform(0.5, 1.5)
        ir = cv2.addWeighted(ir, 1 + amount, cv2.blur(ir, (9, 9)), -amount, 0)
    return _degraded(ir, 3.5, rng)


def misaligned(ir: Picture, rng: np.random.Generator) -> Picture:
    """Shift thermal by a few pixels. The boxes stay with the RGB frame, where they are reported."""
    x, y = rng.normal(0, (4.0, 3.0)).round()
    shift = np.array([[1, 0, x], [0, 1, y]])
    return cv2.warpAffine(ir, shift, ir.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def narrowed(ir: Picture, rng: np.random.Generator) -> Picture:
    (top, bottom), (left, right) = (rng.integers(side // 4, size=2) for side in ir.shape)
    inner = ir[top : ir.shape[0] - bottom, left : ir.shape[1] - right]
    return np.pad(inner, [(top, bottom), (left, right)])


def _toned(pixels: Picture, curve: NDArray[np.floating]) -> Picture:
    return cv2.LUT(pixels, (curve.clip(0, 1) * 255).round().astype(np.uint8))


def _degraded(pixels: Picture, most_shrink: float, rng: np.random.Generator) -> Picture:
    height, width = pixels.shape[:2]
    if rng.random() < 0.25:
        shrink = rng.uniform(1.3, most_shrink)
        small = max(1, round(width / shrink)), max(1, round(height / shrink))
        pixels = cv2.resize(
            cv2.resize(pixels, small, interpolation=cv2.INTER_AREA), (width, height)
        )
    if rng.random() < 0.25:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(2, 10)
        pixels = cv2.add(pixels, noise, dtype=cv2.CV_8U)
    return pixels


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
