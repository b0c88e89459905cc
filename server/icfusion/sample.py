"""A synthetic pair: a street at dusk with two people and a car."""

import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from icfusion import scenery
from icfusion.scenery import Frames, Pen

Person = tuple[int, int, int, tuple[int, int, int, int]]
"""Centre x, top, height and coat"""

_PEOPLE = ((130, 222, 190, (150, 45, 40, 185)), (262, 236, 116, (45, 70, 130, 175)))


def sample_pair(seed: int = 0, people: Iterable[Person] = _PEOPLE) -> Frames:
    canvas = scenery.blank_canvas()
    scenery.street(Pen(canvas, 0, 0, 1))
    scenery.caption(canvas, "SYNTHETIC SAMPLE")
    scenery.car(Pen(canvas, x=372, y=232, unit=2))
    for x, top, height, coat in people:
        scenery.person(Pen(canvas, x, top, height / 100), coat)
    rng = np.random.default_rng(seed)
    return scenery.photograph(canvas, rng, scenery.random_mottle(rng))


def sample_files() -> dict[str, bytes]:
    """The pair as a camera would send it, by file name."""
    (rgb, ir), files = sample_pair(), (io.BytesIO(), io.BytesIO())
    Image.fromarray(rgb).save(files[0], "JPEG", quality=90)
    Image.fromarray(ir).save(files[1], "PNG")
    return {"rgb.jpg": files[0].getvalue(), "ir.png": files[1].getvalue()}
