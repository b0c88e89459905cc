"""How the two frames of a pair lie over each other."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from icfusion.errors import InputError
from icfusion.frames.decode import Picture, Pixels, Size
from icfusion.frames.geometry import Matrix, Region, map_boxes, onto, resize, scaling, warp
from icfusion.frames.profile import Profile
from icfusion.frames.spec import InputSpec

SHAPE_TOLERANCE = 0.08


@dataclass(frozen=True)
class Placement:
    """Where the network's view lies in one sensor's frame."""

    size: Size
    region: Region
    """The part of the frame that is used."""
    homography: Matrix | None = None
    """From fractions of the view to the frame's pixels, unless the view is simply `region`."""

    def cropped(self, pixels: Pixels) -> Pixels:
        """`region` of the frame, which may have been decoded at another size."""
        x1, y1, x2, y2 = _rescaled(self.region, self.size, (pixels.shape[1], pixels.shape[0]))
        return pixels[y1:y2, x1:x2]

    def to_view(self, cropped: Picture, spec: InputSpec) -> Picture:
        size = spec.width, spec.height
        if self.homography is None:
            return resize(cropped, size, spec.resampling)
        to_cropped = onto((0, 0, cropped.shape[1], cropped.shape[0])) @ np.linalg.inv(
            onto(self.region)
        )
        return warp(cropped, to_cropped @ self.homography, size)

    def boxes(self, in_view: NDArray[np.floating]) -> NDArray[np.float64]:
        if self.homography is None:
            x1, y1, x2, y2 = self.region
            return in_view * np.array([x2 - x1, y2 - y1] * 2, float) + [x1, y1] * 2
        return map_boxes(in_view, self.homography, self.region)

    def drifted(self, drift: NDArray[np.float64]) -> Placement:
        """For a frame in which the scene lies further right and down, by fractions of the view."""
        shift = np.array([[1, 0, drift[0]], [0, 1, drift[1]], [0, 0, 1]])
        return Placement(self.size, self.region, self.from_view @ shift)

    @property
    def from_view(self) -> Matrix:
        return onto(self.region) if self.homography is None else self.homography


@dataclass(frozen=True)
class Alignment:
    rgb: Placement | None
    ir: Placement | None
    kind: Literal["assumed", "profile"]

    def ir_onto_rgb(self) -> Matrix:
        """From fractions of the thermal frame to fractions of the RGB frame."""
        if self.rgb is None or self.ir is None:
            return np.eye(3)
        in_pixels = self.rgb.from_view @ np.linalg.inv(self.ir.from_view)
        return scaling(self.rgb.size, (1, 1)) @ in_pixels @ scaling((1, 1), self.ir.size)


def align(rgb_size: Size | None, ir_size: Size | None, profile: Profile) -> Alignment:
    """The view is the RGB frame's, or the thermal frame's when that comes alone."""
    rgb = rgb_size and _placed("rgb", rgb_size, profile.rgb_size, profile.rgb_crop)
    ir = ir_size and _placed("ir", ir_size, profile.ir_size, profile.crop)
    if rgb is None or ir is None:
        return Alignment(rgb, ir, "assumed")
    if profile.homography is None:
        if profile.align == "auto":
            _check_same_shape(rgb, ir)
        return Alignment(rgb, ir, "profile" if profile.crop or profile.rgb_crop else "assumed")

    ir_to_rgb = np.array(profile.homography)
    middle = np.array([*(profile.ir_size or ir.size), 2]) / 2
    ir_to_rgb *= np.sign(ir_to_rgb[2] @ middle) or 1  # a homography's sign is free
    from_view = (
        scaling(profile.ir_size or ir.size, ir.size)
        @ np.linalg.inv(ir_to_rgb)
        @ scaling(rgb.size, profile.rgb_size or rgb.size)
        @ onto(rgb.region)
    )
    ir = Placement(ir.size, ir.region, from_view)
    x1, y1, x2, y2 = ir.boxes(np.array([[0.0, 0.0, 1.0, 1.0]]))[0]
    if min(x2 - x1, y2 - y1) < 1:
        raise InputError("camera", "its homography puts the thermal frame outside the RGB frame")
    return Alignment(rgb, ir, "profile")


def _placed(field: str, size: Size, expected: Size | None, crop: Region | None) -> Placement:
    expected = expected or size
    if shapes_differ(size, expected):
        raise InputError(
            field, f"the frame is {_text(size)}, but the camera's profile is for {_text(expected)}"
        )
    if crop and (crop[2] > expected[0] or crop[3] > expected[1]):
        raise InputError(
            field, f"the profile's crop {list(crop)} reaches outside the {_text(expected)} frame"
        )
    return Placement(size, _rescaled(crop, expected, size) if crop else (0, 0, *size))


def _check_same_shape(rgb: Placement, ir: Placement) -> None:
    rgb_size, ir_size = ((x2 - x1, y2 - y1) for x1, y1, x2, y2 in (rgb.region, ir.region))
    if shapes_differ(rgb_size, ir_size):
        raise InputError(
            "ir",
            f"the thermal frame is {_text(ir_size)} and the RGB frame {_text(rgb_size)}, so they "
            "seem to show different views. Give the camera a profile with `icfusion calibrate`, "
            "or pass align=stretch if the views are the same",
        )


def shapes_differ(a: Size, b: Size) -> bool:
    ratio = a[0] * b[1] / (a[1] * b[0])
    return max(ratio, 1 / ratio) > 1 + SHAPE_TOLERANCE


def _rescaled(region: Region, source: Size, target: Size) -> Region:
    x1, y1, x2, y2 = (side * target[i % 2] / source[i % 2] for i, side in enumerate(region))
    return int(x1), int(y1), max(round(x2), int(x1) + 1), max(round(y2), int(y1) + 1)


def _text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
