"""What other cameras, and failing ones, do to a pair's pixels."""

from typing import Annotated, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, PositiveFloat

from icfusion._values import Value
from icfusion.frames.decode import Picture
from icfusion.frames.names import Sensor

Chance = Annotated[float, Field(ge=0, le=1)]
Range = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(lambda r: (min(r), max(r)))]

_RAMP = np.linspace(0, 1, 256)


class Augmentation(Value):
    layout: Literal["mosaic", "zoom-and-crop"] = "mosaic"
    """`mosaic` fills the frame with views of objects; `zoom-and-crop` is the authors' way."""
    mosaic: Chance = 1.0
    """Of four views in a frame and not one."""
    mixup: Chance = 0.0
    """Of two frames blended into one, with the objects of both."""
    scales: Range = (0.6, 2.0)
    """The range of a view's magnification, next to the served frame's."""
    spread: Chance = 1.0
    """Under one, every data set's range of scales is drawn in towards the served size."""
    close_up: Chance = 0.0
    """Of a frame that one object fills from top to bottom."""
    squeezes: Range = (0.85, 1.25)
    """Under one, people are short, as from above. Over one they are thin, as in a wide frame."""
    tilted: Chance = 0.0
    """Of a view turned by some degrees, as people lean near the edges of a high camera's."""
    other_camera: Chance = 0.0
    """Of another tone curve, colour, sharpness and noise, for each sensor of each view."""
    made_up_ir: Chance = 0.0
    """Of a stand-in thermal frame for a photograph that has none."""
    dark_rgb: Chance = 0.0
    """Of RGB dimmed to night, where there is a thermal frame."""
    noise_for_rgb: Chance = 0.0
    """Of a dark, empty RGB frame for a thermal picture that has none."""
    black_hot: Chance = 0.0
    misaligned: Chance = 0.0
    narrow_ir: Chance = 0.0
    """Of a thermal lens that sees only part of the view."""
    without_rgb: Chance = 0.0
    without_ir: Chance = 0.0


def disturbed(
    rgb: Picture | None,
    ir: Picture | None,
    chances: Augmentation,
    failed: Sensor | None,
    rng: np.random.Generator,
) -> tuple[Picture | None, Picture | None]:
    """One view as another rig would give it. The `failed` sensor goes, unless it is the last."""

    def happens(chance: float) -> bool:
        return rng.random() < chance

    if rgb is not None and ir is None and happens(chances.made_up_ir):
        ir = made_up_ir(rgb, rng)
    if rgb is not None and ir is not None:
        if failed:
            rgb, ir = (None, ir) if failed == "rgb" else (rgb, None)
        elif happens(chances.dark_rgb):
            rgb = darkened(rgb, rng)
    if rgb is not None and happens(chances.other_camera):
        rgb = as_other_rgb_camera(rgb, rng)
    if ir is None:
        return rgb, None

    if happens(chances.other_camera):
        ir = as_other_thermal_camera(ir, rng)
    if happens(chances.black_hot):
        ir = 255 - ir
    if rgb is None:
        if not failed and happens(chances.noise_for_rgb):
            rgb = darkened(np.zeros((*ir.shape, 3), np.uint8), rng)
    elif happens(chances.misaligned):
        ir = misaligned(ir, rng)
    elif happens(chances.narrow_ir):
        ir = narrowed(ir, rng)
    return rgb, ir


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


def made_up_ir(rgb: Picture, rng: np.random.Generator) -> Picture:
    """A photograph's outlines in tones that say nothing, since colour does not tell warmth."""
    grey = cv2.transform(rgb, rng.dirichlet([2, 1, 1])[None])
    knots = np.linspace(0, 1, 4)
    tones = rng.permutation(knots) if rng.random() < 0.5 else knots[:: rng.choice([-1, 1])]
    toned = _toned(grey, np.interp(_RAMP, knots, tones))
    return cv2.GaussianBlur(toned, (0, 0), rng.uniform(0.4, 1.3))


def darkened(rgb: Picture, rng: np.random.Generator) -> Picture:
    dim = _toned(rgb, _RAMP * log_uniform(0.03, 0.4, rng) + rng.uniform(0, 0.08))
    return _noisy(dim, rng.uniform(0.5, 4), rng)


def misaligned(ir: Picture, rng: np.random.Generator) -> Picture:
    """Shift thermal by a few pixels. The boxes stay with the RGB frame, where they are reported."""
    x, y = rng.normal(0, (4.0, 3.0)).round()
    shift = np.array([[1, 0, x], [0, 1, y]])
    return cv2.warpAffine(ir, shift, ir.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def narrowed(ir: Picture, rng: np.random.Generator) -> Picture:
    (top, bottom), (left, right) = (rng.integers(side // 4 + 1, size=2) for side in ir.shape)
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
    return _noisy(pixels, rng.uniform(2, 10), rng) if rng.random() < 0.25 else pixels


def _noisy(pixels: Picture, deviation: float, rng: np.random.Generator) -> Picture:
    noise = rng.standard_normal(pixels.shape, np.float32) * deviation
    return cv2.add(pixels, noise, dtype=cv2.CV_8U)


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
