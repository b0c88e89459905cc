"""A site with no camera: two generated scenes as videos, and a cameras file that plays them."""

import math
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from icfusion import scenery
from icfusion.frames.video_writer import VideoWriter
from icfusion.scenery import Frames, Paint, Pen

RATE = 4
"""Frames a second."""
SECONDS = 16

_OFF_STAGE = 60  # pixels beyond the frame's side, where a walk begins and ends
_HORIZON = 205
_BLACK_AND_WHITE = 28_100, 30_800  # hundredths of a kelvin

_MARK = ".icfusion-demo"
_CAMERAS_FILE = """\
# The demonstration's cameras. The server follows edits to this file, and the page makes them.

[history]

[cameras.gate]
rgb_source = "gate-rgb.mp4"
ir_source = "gate-ir.mp4"
fps = 4
zones.entrance = [[0.1, 0.68], [0.36, 0.68], [0.33, 0.95], [0.03, 0.95]]
lines.kerb = [[0.49, 0.62], [0.39, 0.99]]

[cameras.yard]
rgb_source = "yard-rgb.mp4"
ir_source = "yard-ir.mp4"
fps = 4
zones.store = [[0.62, 0.66], [0.9, 0.66], [0.97, 0.94], [0.66, 0.94]]
"""


class Walk(NamedTuple):
    """Across the whole frame."""

    start_s: float
    seconds: float
    feet: int
    """The row of pixels that they walk on."""
    rightwards: bool
    coat: Paint


class Scene(NamedTuple):
    walks: tuple[Walk, ...]
    light: float = 1
    mirrored: bool = False


SCENES = {
    "gate": Scene(
        (Walk(0, 10, 420, True, (150, 45, 40, 185)), Walk(4, 12, 362, False, (45, 70, 130, 175)))
    ),
    "yard": Scene((Walk(1, 13, 400, True, (70, 95, 60, 180)),), light=0.22, mirrored=True),
}


def is_free_for_demo(folder: Path) -> bool:
    """Whether it is new, empty, or a demonstration's, even one whose drawing was cut short."""
    return (folder / _MARK).exists() or not (folder.exists() and any(folder.iterdir()))


def write_demo(folder: Path) -> Path:
    """Returns its cameras file. A folder that has one is left as it is."""
    if (cameras := folder / "cameras.toml").exists():
        return cameras
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    for name, scene in SCENES.items():
        with (
            closing(VideoWriter(folder / f"{name}-rgb.mp4", Fraction(RATE), "synthetic")) as rgbs,
            closing(VideoWriter(folder / f"{name}-ir.mp4", Fraction(RATE), "synthetic")) as irs,
        ):
            for rgb, ir in frames_of(scene):
                rgbs.write(Image.fromarray(rgb))
                white_hot = np.interp(ir, _BLACK_AND_WHITE, (0, 255)).astype(np.uint8)
                irs.write(Image.fromarray(white_hot).convert("RGB"))
    cameras.write_text(_CAMERAS_FILE)
    return cameras


def frames_of(scene: Scene) -> Iterator[Frames]:
    background, rng = scenery.blank_canvas(), np.random.default_rng(0)
    scenery.street(Pen(background, 0, 0, 1))
    scenery.car(Pen(background, x=420, y=238, unit=1.15))
    if scene.mirrored:
        background = np.ascontiguousarray(background[:, ::-1])
    scenery.caption(background, "SYNTHETIC SCENE")
    mottle = scenery.random_mottle(rng)
    for number in range(RATE * SECONDS):
        canvas = background.copy()
        for walk in sorted(scene.walks, key=lambda walk: walk.feet):  # the nearest last
            _draw_walker(canvas, walk, number / RATE)
        rgb, ir = scenery.photograph(canvas, rng, mottle)
        yield (rgb * scene.light).astype(np.uint8), ir


def _draw_walker(canvas: scenery.Canvas, walk: Walk, time: float) -> None:
    if 0 <= (done := (time - walk.start_s) / walk.seconds) <= 1:
        x = (done if walk.rightwards else 1 - done) * (scenery.WIDTH + 2 * _OFF_STAGE) - _OFF_STAGE
        height = 0.85 * (walk.feet - _HORIZON)
        stride = 4 * math.sin(2 * math.pi * time)
        scenery.person(Pen(canvas, x, walk.feet - height, height / 100), walk.coat, stride)
