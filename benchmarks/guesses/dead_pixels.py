"""Repairing dead pixels: python -m benchmarks.guesses.dead_pixels [STEP]"""

from collections import Counter
from unittest.mock import patch

import numpy as np

from benchmarks.common import print_table
from benchmarks.guesses.clutter import in_turn
from benchmarks.guesses.data import found, labelled, pairs, share, step
from icfusion.frames import InputSpec, open_frame
from icfusion.frames.intensity import read_intensity
from icfusion.frames.thermal import Thermal
from tests.frames.forms import narrow_band

PERCENTILES = InputSpec.model_fields["percentiles"].default
DEAD_SHARE = 0.002


def changed(values):
    thermal = Thermal(values)
    return thermal.repaired(thermal.levels(PERCENTILES)) != values


def with_dead_pixels(values, rng):
    """Stuck at the two ends of the number type. Also where they are."""
    dead, spoiled = rng.random(values.shape) < DEAD_SHARE, values.copy()
    spoiled[dead] = rng.choice([0, np.iinfo(values.dtype).max], dead.sum())
    return spoiled, dead


def main():
    rng, counts = np.random.default_rng(0), Counter()
    for pair, clutter in in_turn(pairs(step())):
        healthy = changed(read_intensity(open_frame(clutter(pair.ir), "ir"), "auto").values)
        counts.update(
            frames=1, touched=int(healthy.any()), pixels=healthy.size, wrong=healthy.sum()
        )
        for depth, values in ((8, pair.ir), (16, narrow_band(pair.ir))):
            spoiled, dead = with_dead_pixels(values, rng)
            counts.update({("dead", depth): dead.sum(), depth: changed(spoiled)[dead].sum()})
    rows = [
        ["healthy frames with a pixel changed", share(counts["touched"], counts["frames"])],
        ["healthy pixels changed, of a million", 1e6 * counts["wrong"] / counts["pixels"]],
        *(
            [
                f"dead pixels repaired at {depth} bits, %",
                100 * counts[depth] / counts["dead", depth],
            ]
            for depth in (16, 8)
        ),
    ]
    print_table(["", ""], rows)

    with_repair, without = Counter(), Counter()
    for pair, clutter in in_turn(labelled()):
        frames = {
            "healthy": clutter(pair.ir),
            "dead pixels, 16 bits": with_dead_pixels(narrow_band(pair.ir), rng)[0],
        }
        for name, ir in frames.items():
            with_repair[name] += found(pair.objects, pair.rgb, ir)
            with patch.object(Thermal, "repaired", lambda self, _: self.values):
                without[name] += found(pair.objects, pair.rgb, ir)
    rows = [[name, with_repair[name], without[name]] for name in without]
    print_table(["objects found", "with repair", "without"], rows)


if __name__ == "__main__":
    main()
