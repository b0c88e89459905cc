"""Noticing a blinded sensor: python -m benchmarks.guesses.blank [STEP]"""

from collections import defaultdict
from itertools import cycle

import cv2
import numpy as np

from benchmarks.common import print_table
from benchmarks.guesses.clutter import CLUTTER, darkened, in_turn, with_noise
from benchmarks.guesses.data import DATA, pairs, share, step
from icfusion.errors import InputError
from icfusion.frames import InputSpec, prepare

SPEC = InputSpec(width=512, height=384, optional_sensors=("rgb", "ir"))
SIZES = ((640, 512), (320, 240), (160, 120))
THERMAL_SETS = ("hituav", "camel", "seek_indoor", "wisard", "negatives", "m3svd_ir")

_MADE_FRAMES = 63


def is_blank(sensor, frame):
    try:
        prepare(**{"rgb": None, "ir": None, sensor: frame}, spec=SPEC)
    except InputError as error:
        return f"{sensor} is blank" in str(error)
    return False


def healthy():
    """Each case's name, sensor and frame."""
    for pair, clutter in in_turn(pairs(step())):
        yield "RGB", "rgb", clutter(pair.rgb)
        yield "RGB at a quarter of the light", "rgb", clutter(darkened(pair.rgb))
        yield "thermal", "ir", clutter(pair.ir)
        yield "thermal at a quarter of the contrast", "ir", clutter(darkened(pair.ir))
    for name in THERMAL_SETS:
        for file in sorted((DATA / "more" / name / "ir").iterdir())[:: step()]:
            yield "thermal from drones, indoors and of the sky", "ir", file


def made(rng):
    """The same, and whether it should be blank."""
    for _, size, clutter in zip(range(_MADE_FRAMES), cycle(SIZES), cycle(CLUTTER.values())):
        grey = np.full(size[::-1], rng.integers(80, 180), np.uint8)
        counts = 8000 + rng.normal(0, 4, grey.shape) + rng.normal(0, 2, size[0])
        noise = cv2.resize(with_noise(grey, rng, rng.choice([2, 10, 30])), (640, 480))
        flat = cv2.resize(grey, (640, 480))
        yield "16-bit noise with stripes", "ir", counts.astype(np.uint16), True
        yield "8-bit noise", "ir", clutter(noise), True
        yield "flat grey", "ir", clutter(flat), True
        yield "RGB noise", "rgb", clutter(np.dstack([noise] * 3)), True

        slope = np.linspace(0, 6, size[0])
        yield "a 16-bit wall, 6 counts warmer on one side", "ir", counts + slope, False
        wall = with_noise(flat + np.linspace(0, 6, 640), rng)
        yield "an 8-bit wall, 6 levels warmer on one side", "ir", clutter(wall), False
        person = with_noise(flat, rng)
        person[220:260, 400:416] += 60
        yield "a person of 16x40 px before an even wall", "ir", clutter(person), False
        yield "RGB of a night with no light", "rgb", clutter(darkened(flat // 4)), False


def main():
    rows = {False: defaultdict(list), True: defaultdict(list)}
    for name, sensor, frame in healthy():
        rows[False][name].append(is_blank(sensor, frame))
    for name, sensor, frame, blinded in made(np.random.default_rng(0)):
        rows[blinded][name].append(is_blank(sensor, frame))
    for blinded, found in rows.items():
        print_table(
            ["blinded" if blinded else "healthy", "called `blank`"],
            [[name, share(sum(each), len(each))] for name, each in found.items()],
        )


if __name__ == "__main__":
    main()
