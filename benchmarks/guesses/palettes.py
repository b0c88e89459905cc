"""Telling a thermal frame's palette: python -m benchmarks.guesses.palettes [STEP]"""

from collections import Counter, defaultdict
from itertools import cycle

import cv2
import numpy as np
from matplotlib import colormaps

from benchmarks.common import print_table
from benchmarks.guesses.clutter import in_turn, with_overlay
from benchmarks.guesses.data import found, labelled, pairs, step
from icfusion.errors import InputError
from icfusion.frames import open_frame
from icfusion.frames.intensity import read_intensity
from icfusion.frames.palettes import ramps
from icfusion.frames.viewing import picture_of

KNOWN = [colours.round().astype(np.uint8) for _, colours in ramps()]
UNKNOWN = {
    "unknown, rising in brightness": "CMRmap gnuplot gnuplot2 cividis cubehelix afmhot bone copper",
    "unknown, rainbows": "nipy_spectral gist_rainbow_r hsv_r rainbow gist_ncar Spectral_r",
    "unknown, others": "coolwarm ocean cool",
}
OUTCOMES = ("right", "refused", "wrong, with a warning", "wrong")

_LEAST_CORRELATION = 0.8


def outcome(frame, truth):
    try:
        intensity = read_intensity(open_frame(frame, "ir"), "auto")
    except InputError:
        return "refused"
    truth = truth[: frame.shape[0], : frame.shape[1]]
    drawn = (with_overlay(np.full_like(truth, 128)) != 128).any(axis=2)
    scene = cv2.dilate(drawn.view(np.uint8), np.ones((9, 9), np.uint8)) == 0
    if np.corrcoef(intensity.values[scene][::7], truth[scene][::7])[0, 1] >= _LEAST_CORRELATION:
        return "right"
    return "wrong, with a warning" if intensity.warnings else "wrong"


def as_displayed(ir):
    """A camera's gain control spreads the scene over the palette."""
    return picture_of(ir, "ir", ir.shape[1])


def main():
    kinds = {"known": cycle(KNOWN)} | {
        kind: cycle([colormaps[name](np.arange(256), bytes=True)[:, :3] for name in names.split()])
        for kind, names in UNKNOWN.items()
    }
    counts, unknown = defaultdict(Counter), cycle(UNKNOWN)
    for number, (pair, clutter) in enumerate(in_turn(pairs(step()))):
        ir = as_displayed(pair.ir) if number % 4 else pair.ir
        counts["grey"][outcome(clutter(ir), ir)] += 1
        for kind in ("known", next(unknown)):
            counts[kind][outcome(clutter(next(kinds[kind])[ir]), ir)] += 1
    rows = [[kind, *(row[each] for each in OUTCOMES)] for kind, row in counts.items()]
    print_table(["palette", *OUTCOMES], rows)

    objects = Counter()
    for (pair, clutter), ramp in zip(in_turn(labelled()), cycle(KNOWN)):
        ir = as_displayed(pair.ir)
        painted = clutter(ramp[ir])
        objects["labelled"] += len(pair.objects)
        objects["found in grey"] += found(pair.objects, pair.rgb, clutter(ir))
        objects["in false colour"] += found(pair.objects, pair.rgb, painted)
        objects["by brightness"] += found(pair.objects, pair.rgb, painted, palette="white-hot")
    print_table(list(objects), [objects.values()])


if __name__ == "__main__":
    main()
