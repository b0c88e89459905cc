"""Correcting drift: python -m benchmarks.guesses.drift objects|map|STEP"""

import sys
from collections import Counter, defaultdict
from itertools import cycle

import cv2
import numpy as np

from benchmarks.common import ROAD_VAL, print_table
from benchmarks.guesses.clutter import behind, branches, darkened, in_turn, railing
from benchmarks.guesses.data import detector, found, labelled, pairs, share, step
from icfusion.frames import Profile, open_frame, prepare
from icfusion.frames.drift import find_drift
from icfusion_model.data.reader import FOR_SCORING, Reader
from icfusion_model.evaluation import find_all
from icfusion_model.metrics import score

_DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_PARALLAX = (10, 18, -18, 24)


def drifted(ir, pixels, direction):
    """`pixels` are those of a frame 640 wide."""
    x, y = np.multiply(direction, pixels * ir.shape[1] / 640)
    shift = np.array([[1, 0, x], [0, 1, y]])
    return cv2.warpAffine(ir, shift, ir.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def occluded(mask, rgb, ir, rng):
    tone = np.percentile(ir, rng.choice([1, 97]))
    return behind(mask, rgb, 0, rng.choice([20, 200])), behind(
        mask, ir, rng.choice(_PARALLAX), tone
    )


def cases(pair, direction, rng):
    rgb, ir, night = pair.rgb, pair.ir, darkened(pair.rgb)
    return {
        "aligned": (rgb, ir),
        "behind a railing": occluded(railing(rng), rgb, ir, rng),
        "behind branches": occluded(branches(rng), rgb, ir, rng),
        "behind a railing, dark": occluded(railing(rng), night, ir, rng),
        "behind branches, dark": occluded(branches(rng), night, ir, rng),
        "drift of 8 px": (rgb, drifted(ir, 8, direction)),
        "drift of 16 px": (rgb, drifted(ir, 16, direction)),
    }


def is_suspected(rgb, ir):
    pair = prepare(rgb, ir, detector().model.description.input, Profile(align="stretch"))
    return find_drift(pair.rgb, pair.ir) is not None


def print_scores():
    val = Reader().read(ROAD_VAL, FOR_SCORING)

    def map50(pixels):
        directions = cycle(_DIRECTIONS)

        def detect(rgb, ir):
            moved = drifted(open_frame(ir, "ir").pixels(), pixels, next(directions))
            return detector().detect(rgb, moved, threshold=0)

        return score(val, find_all(detect, val)).summary()["mAP50"]

    print_table(["drift, px", "mAP50"], [[pixels, map50(pixels)] for pixels in (0, 8, 16)])


def print_objects():
    rng, counts = np.random.default_rng(0), defaultdict(Counter)
    for (pair, clutter), direction in zip(in_turn(labelled()), cycle(_DIRECTIONS)):
        for name, frames in cases(pair, direction, rng).items():
            rgb, ir = map(clutter, frames)
            fixed = found(pair.objects, rgb, ir, realign=False)
            suspected = is_suspected(rgb, ir)
            corrected = found(pair.objects, rgb, ir) if suspected else fixed
            counts[name].update(pairs=1, suspected=int(suspected), fixed=fixed, corrected=corrected)
    print_table(
        ["", "offset suspected", "objects found with `realign = false`", "by default"],
        [
            [n, share(c["suspected"], c["pairs"]), c["fixed"], c["corrected"]]
            for n, c in counts.items()
        ],
    )


def print_suspicions():
    suspected = [
        is_suspected(clutter(p.rgb), clutter(p.ir)) for p, clutter in in_turn(pairs(step()))
    ]
    print(f"Of all sets' pairs, an offset is suspected in {share(sum(suspected), len(suspected))}.")


if __name__ == "__main__":
    {"objects": print_objects, "map": print_scores}.get(sys.argv[1], print_suspicions)()
