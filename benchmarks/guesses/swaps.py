"""Noticing swapped sensors: python -m benchmarks.guesses.swaps [STEP]"""

from collections import Counter

import cv2
import numpy as np

from benchmarks.common import print_table
from benchmarks.guesses.clutter import darkened, in_turn
from benchmarks.guesses.data import pairs, share, step
from icfusion.errors import InputError
from icfusion.frames import InputSpec, Profile, prepare
from icfusion.frames.colour import is_grey
from tests.frames.forms import narrow_band

SPEC = InputSpec(width=128, height=128, optional_sensors=("rgb", "ir"))


def is_refused(rgb, ir):
    try:
        prepare(rgb, ir, SPEC, Profile(align="stretch"))
    except InputError as error:
        return "swapped" in str(error)
    return False


def cases(pair, clutter):
    """Each case's name, RGB frame and thermal frame."""
    rgb, ir = clutter(pair.rgb), clutter(pair.ir)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if rgb.ndim == 3 else rgb
    kind = "grey" if is_grey(pair.rgb) else "colour"
    yield f"{kind} RGB, 8-bit thermal", rgb, ir
    yield f"{kind} RGB at a quarter of the light, 8-bit thermal", clutter(darkened(pair.rgb)), ir
    yield "RGB made grey, 16-bit thermal", grey, narrow_band(pair.ir)
    yield "RGB made grey at 12 bits, 8-bit thermal", grey.astype(np.uint16) * 16, ir


def main():
    totals, right_way, swapped = Counter(), Counter(), Counter()
    for pair, clutter in in_turn(pairs(step())):
        for name, rgb, ir in cases(pair, clutter):
            totals[name] += 1
            right_way[name] += is_refused(rgb, ir)
            swapped[name] += is_refused(ir, rgb)
    print_table(
        ["", "refused the right way round", "refused when swapped"],
        [[n, share(right_way[n], totals[n]), share(swapped[n], totals[n])] for n in sorted(totals)],
    )


if __name__ == "__main__":
    main()
