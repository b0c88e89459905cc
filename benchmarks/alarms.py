"""Alarms missed, doubled and false, over scripted crossings and empty scenes; and their cost.

python -m benchmarks.alarms [SEEDS]
"""

import sys
from collections import Counter
from itertools import count

import numpy as np

from benchmarks.common import interleaved, print_table
from icfusion.cameras.camera import Camera
from icfusion.cameras.scene import Scene
from tests.rules.scripts import PERFECT, POOR, RULES, SCRIPTS, judged
from tests.rules.stage import findings, person, strip

RATES = 1, 2, 5
FAULTS = "missed", "doubled", "false", "uncleared"


def score(seeds):
    rows = []
    for script in SCRIPTS:
        row = [script.__name__.replace("_", " ")]
        for work in (PERFECT, POOR):
            runs = (judged(script, work, rate, seed) for rate in RATES for seed in range(seeds))
            total = sum(runs, Counter())
            row.append(" / ".join(str(total[fault]) for fault in FAULTS))
        rows.append([row[0], total["due"], *row[1:]])
    print(" / ".join(FAULTS))
    print_table(["scene", "alarms due", "detected perfectly", "detected poorly"], rows)


def follower(**rules):
    """Eight people, who pace to and fro in two rows."""
    scene, pairs = Scene(Camera(**rules)), count()
    frames = [
        findings([person(110 * n + 115 + shift, bottom=300 + n % 2 * 150) for n in range(8)])
        for shift in 90 * np.sin(np.linspace(0, 2 * np.pi, 50, endpoint=False))
    ]
    return lambda: scene.follow((number := next(pairs)) / 5, frames[number % len(frames)])


def time_following():
    three = RULES | {"zones": RULES["zones"] | {"door": strip(0.1, 0.25)}}
    contestants = {"none": follower(), "two zones and a line": follower(**three)}
    times = interleaved(contestants, rounds=20, calls=200)
    rows = [[rules, round(1000 * ms)] for rules, ms in times.items()]
    print_table(["rules", "microseconds for a pair with 8 people"], rows)


if __name__ == "__main__":
    score(int(sys.argv[1]) if sys.argv[1:] else 50)
    time_following()
