"""The frames that a calibration looks at, and the picture that shows its result."""

import logging
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from icfusion.calibration.edges import WIDTH, Fit, align_by_edges
from icfusion.errors import CalibrationError, InputError
from icfusion.frames import Profile, open_frame
from icfusion.frames.decode import Picture, Size
from icfusion.frames.folders import pair_folders
from icfusion.frames.geometry import Matrix, scaling, warp
from icfusion.frames.viewing import picture_of

log = logging.getLogger(__name__)

_LEAST_PAIRS, _MOST_PAIRS = 5, 40


@dataclass(frozen=True)
class Scenes:
    rgb: list[Picture]
    ir: list[Picture]
    rgb_size: Size
    ir_size: Size
    """Of the frames. The pictures are all `WIDTH` wide."""

    def align(self) -> Fit:
        """In the frames' own pixels."""
        if len(self.rgb) < _LEAST_PAIRS:
            raise CalibrationError(f"{len(self.rgb)} pairs are too few to be sure. Use about 20")
        fit = align_by_edges([cv2.cvtColor(p, cv2.COLOR_RGB2GRAY) for p in self.rgb], self.ir)
        to_frame = scaling(self.rgb[0].shape[1::-1], self.rgb_size)
        matrix = to_frame @ fit.ir_to_rgb @ scaling(self.ir_size, self.ir[0].shape[::-1])
        return Fit(matrix, fit.error * self.rgb_size[0] / WIDTH)

    def overlay(self, ir_to_rgb: Matrix) -> Image.Image:
        """Up to four RGB frames, with the thermal outlines on top in red."""
        to_picture = scaling(self.ir_size, self.ir[0].shape[::-1])
        from_view = to_picture @ np.linalg.inv(ir_to_rgb) @ scaling((1, 1), self.rgb_size)
        panels = []
        for index in np.linspace(0, len(self.rgb) - 1, 4).astype(int):
            placed = warp(self.ir[index], from_view, self.rgb[index].shape[1::-1])
            panel = self.rgb[index].copy()
            panel[cv2.Canny(cv2.GaussianBlur(placed, (0, 0), 1.2), 25, 60) > 0] = 255, 40, 40
            panels.append(panel)
        return Image.fromarray(np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])]))


def read_scenes(rgb_folder: Path, ir_folder: Path, profile: Profile) -> Scenes:
    pairs = [(p.name, p.rgb, p.ir) for p in pair_folders(rgb_folder, ir_folder) if p.rgb and p.ir]
    rgb, ir, sizes = [], [], {}
    for name, rgb_file, ir_file in pairs[:: 1 + len(pairs) // _MOST_PAIRS]:
        try:
            pictures = picture_of(rgb_file, "rgb", WIDTH), picture_of(ir_file, "ir", WIDTH, profile)
        except InputError as error:
            log.warning("Left out %s: %s", name, error)
            continue
        rgb.append(pictures[0])
        ir.append(pictures[1])
        sizes[open_frame(rgb_file, "rgb").size, open_frame(ir_file, "ir").size] = name
    if not sizes:
        raise CalibrationError("none of the pairs can be used")
    if len(sizes) > 1:
        first, second, *_ = sizes.values()
        raise CalibrationError(f"{first} and {second} differ in size. Use one camera's frames")
    return Scenes(rgb, ir, *next(iter(sizes)))
