"""How the two frames of a pair lie over each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from icfusion.errors import InputError
from icfusion.frames.decode import Picture, Pixels, Size
from icfusion.frames.geometry import (
    Matrix,
    Region,
    map_boxes,
    map_points,
    onto,
    resize,
    scaling,
    warp,
)
from icfusion.frames.names import Sensor
from icfusion.frames.profile import Profile
from icfusion.frames.spec import InputSpec
from icfusion.frames.windows import Window

SHAPE_TOLERANCE = 0.08

# A sub-stream may squeeze the view: 1920x1080 to 704x576 changes its shape by 45%.
_MOST_SQUEEZE = 0.5
# A camera's two lenses point the same way, so their views' middles are near: a share of the frame.
_MOST_OFF_CENTRE = 1 / 6
_ALL = (0, 0, 1, 1)

Spot = tuple[Sensor, Window]
"""A box of interest, as fractions of that sensor's frame."""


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
        """(n, 4), from fractions of the view to the frame's pixels."""
        if self.homography is None:
            x1, y1, x2, y2 = self.region
            return np.asarray(in_view * np.array([x2 - x1, y2 - y1] * 2, float) + [x1, y1] * 2)
        return map_boxes(in_view, self.homography, self.region)

    def drifted(self, drift: NDArray[np.float64]) -> Placement:
        """For a frame in which the scene lies further right and down, by fractions of the view."""
        shift = np.array([[1, 0, drift[0]], [0, 1, drift[1]], [0, 0, 1]])
        return Placement(self.size, self.region, self.from_view @ shift)

    def within(self, window: Window) -> Placement:
        """For a view of only this part."""
        return Placement(self.size, self.region, self.from_view @ onto(window))

    @property
    def from_view(self) -> Matrix:
        return onto(self.region) if self.homography is None else self.homography


@dataclass(frozen=True)
class Alignment:
    rgb: Placement | None
    ir: Placement | None
    kind: Literal["assumed", "profile"]

    @property
    def finest_size(self) -> Size:
        """Of the view, in the pixels of the sensor that has the most of them."""
        whole = (at for at in (self.rgb, self.ir) if at and at.homography is None)
        return max((_size_of(at.region) for at in whole), default=(1, 1))

    def in_view(self, spots: Sequence[Spot]) -> NDArray[np.float64]:
        """(n, 4), as fractions of the view"""
        boxes = [
            map_boxes(np.array([box]), np.linalg.inv(at.from_view) @ scaling((1, 1), at.size), _ALL)
            for sensor, box in spots
            if (at := self.rgb if sensor == "rgb" else self.ir)
        ]
        return np.reshape(boxes, (-1, 4))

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
            _check_same_shape(rgb, ir, profile)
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
    if not (profile.rgb_size and profile.ir_size):
        _check_made_for_these_sizes(rgb, ir)
    x1, y1, x2, y2 = ir.boxes(np.array([[0.0, 0.0, 1.0, 1.0]]))[0]
    if min(x2 - x1, y2 - y1) < 1:
        raise InputError("camera", "its homography puts the thermal frame outside the RGB frame")
    return Alignment(rgb, ir, "profile")


def align_any_shapes(rgb_size: Size | None, ir_size: Size, profile: Profile) -> Alignment:
    """As `align`, but frames of different shapes are taken to show the same view."""
    return align(rgb_size, ir_size, profile.model_copy(update={"align": "stretch"}))


def _placed(field: str, size: Size, expected: Size | None, crop: Region | None) -> Placement:
    expected = expected or size
    if size != expected and shapes_differ(size, expected, _MOST_SQUEEZE):
        raise InputError(
            field, f"the frame is {_text(size)}, but the camera's profile is for {_text(expected)}"
        )
    if crop and (crop[2] > expected[0] or crop[3] > expected[1]):
        raise InputError(
            field, f"the profile's crop {list(crop)} reaches outside the {_text(expected)} frame"
        )
    return Placement(size, _rescaled(crop, expected, size) if crop else (0, 0, *size))


def _check_made_for_these_sizes(rgb: Placement, ir: Placement) -> None:
    """On a sub-stream, a homography in the main stream's pixels puts thermal off to one side."""
    to_rgb = scaling(rgb.size, (1, 1)) @ rgb.from_view @ np.linalg.inv(ir.from_view)
    middle = map_points(np.reshape(ir.region, (2, 2)).mean(axis=0), to_rgb)
    if np.abs(middle - 0.5).max() > _MOST_OFF_CENTRE:
        raise InputError(
            "camera",
            f"its homography seems made for other sizes than {_text(rgb.size)} and "
            f"{_text(ir.size)}. Give it rgb_size and ir_size: the sizes that it was made for",
        )


def _check_same_shape(rgb: Placement, ir: Placement, profile: Profile) -> None:
    """As the frames come, or at the profile's sizes, of which they may be squeezed sub-streams."""
    rgb_size, ir_size = _size_of(rgb.region), _size_of(ir.region)
    if shapes_differ(rgb_size, ir_size) and shapes_differ(
        _size_of(_rescaled(rgb.region, rgb.size, profile.rgb_size or rgb.size)),
        _size_of(_rescaled(ir.region, ir.size, profile.ir_size or ir.size)),
    ):
        raise InputError(
            "ir",
            f"the thermal frame is {_text(ir_size)} and the RGB frame {_text(rgb_size)}, so they "
            "seem to show different views. Give the camera a profile with `icfusion calibrate`, "
            "or pass align=stretch if the views are the same",
        )


def shapes_differ(a: Size, b: Size, tolerance: float = SHAPE_TOLERANCE) -> bool:
    ratio = a[0] * b[1] / (a[1] * b[0])
    return max(ratio, 1 / ratio) > 1 + tolerance


def _size_of(region: Region) -> Size:
    return region[2] - region[0], region[3] - region[1]


def _rescaled(region: Region, source: Size, target: Size) -> Region:
    x1, y1, x2, y2 = (side * target[i % 2] / source[i % 2] for i, side in enumerate(region))
    return int(x1), int(y1), max(round(x2), int(x1) + 1), max(round(y2), int(y1) + 1)


def _text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
