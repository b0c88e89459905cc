"""The frames that a calibration looks at, and the picture that shows its result."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from icfusion.calibration.edges import WIDTH, Fit, align_by_edges
from icfusion.calibration.shots import Shot
from icfusion.errors import CalibrationError, InputError
from icfusion.frames import Profile, open_frame
from icfusion.frames.alignment import align
from icfusion.frames.decode import Picture, Size
from icfusion.frames.geometry import Matrix, Region, onto, resize, scaling, warp
from icfusion.frames.viewing import picture_of

log = logging.getLogger(__name__)

LEAST_PAIRS = 5


@dataclass(frozen=True)
class Scenes:
    rgb: list[Picture]
    ir: list[Picture]
    rgb_size: Size
    ir_size: Size
    """Of the frames. The pictures are all `WIDTH` wide."""
    ir_region: Region
    """What the thermal pictures show of their frames."""

    @property
    def _ir_to_picture(self) -> Matrix:
        return scaling((1, 1), self.ir[0].shape[::-1]) @ np.linalg.inv(onto(self.ir_region))

    def align(self) -> Fit:
        """In the frames' own pixels."""
        if len(self.rgb) < LEAST_PAIRS:
            raise CalibrationError(f"{len(self.rgb)} pairs are too few to be sure. Use about 20")
        fit = align_by_edges([cv2.cvtColor(p, cv2.COLOR_RGB2GRAY) for p in self.rgb], self.ir)
        to_frame = scaling(self.rgb[0].shape[1::-1], self.rgb_size)
        matrix = to_frame @ fit.ir_to_rgb @ self._ir_to_picture
        return Fit(matrix, fit.error * self.rgb_size[0] / WIDTH)

    def overlay(self, ir_to_rgb: Matrix) -> Image.Image:
        """Up to four RGB frames, with the thermal outlines on top in red."""
        from_view = self._ir_to_picture @ np.linalg.inv(ir_to_rgb) @ scaling((1, 1), self.rgb_size)
        panels = []
        for index in np.linspace(0, len(self.rgb) - 1, 4).astype(int):
            placed = warp(self.ir[index], from_view, self.rgb[index].shape[1::-1])
            panel = self.rgb[index].copy()
            panel[cv2.Canny(cv2.GaussianBlur(placed, (0, 0), 1.2), 25, 60) > 0] = 255, 40, 40
            panels.append(panel)
        return Image.fromarray(np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])]))


def read_scenes(pairs: Iterable[Shot], profile: Profile) -> Scenes:
    rgb, ir, sizes = [], [], {}
    for name, rgb_frame, ir_frame in pairs:
        try:
            size = open_frame(ir_frame, "ir").size
            pictures = (
                picture_of(rgb_frame, "rgb", WIDTH),
                picture_of(ir_frame, "ir", WIDTH, profile),
            )
        except InputError as error:
            log.warning("Left out %s: %s", name, error)
            continue
        placement = align(None, size, profile).ir
        assert placement is not None
        used = placement.cropped(pictures[1])
        rgb.append(pictures[0])
        ir.append(resize(used, (WIDTH, round(WIDTH * len(used) / used.shape[1]))))
        sizes[open_frame(rgb_frame, "rgb").size, size, placement.region] = name
    if not sizes:
        raise CalibrationError("none of the pairs can be used")
    if len(sizes) > 1:
        first, second, *_ = sizes.values()
        raise CalibrationError(f"{first} and {second} differ in size. Use one camera's frames")
    return Scenes(rgb, ir, *next(iter(sizes)))
