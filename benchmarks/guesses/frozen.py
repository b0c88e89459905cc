"""Noticing a frozen sensor: python -m benchmarks.guesses.frozen still|people|frozen"""

import statistics
import sys
from collections import defaultdict
from itertools import count, cycle, islice, product

import cv2
import numpy as np

from benchmarks.common import print_table
from benchmarks.guesses.clutter import LIGHTS, as_jpeg, through_codec, with_clock, with_noise
from benchmarks.guesses.data import CLIPS, clip, detector, labelled, share
from icfusion.errors import InputError
from tests.frames.forms import narrow_band

RATE = 5
CODECS = list(product(("h264", "hevc"), (23, 28, 35)))

_STILL_FRAMES = 30
_FROZEN_FRAMES = 15
_NAMES = map(str, count())


def states(rgbs, irs):
    """For each pair of a new camera, whether both its sensors are `ok`."""
    camera = next(_NAMES)
    for number, frames in enumerate(zip(rgbs, irs, strict=True)):
        try:
            result = detector().detect(*frames, camera=camera, captured_at=number / RATE)
            yield all(sensor.status == "ok" for sensor in result.sensors.values())
        except InputError:
            yield False


def streamed(frames, codec, repeats=1):
    """As an IP camera sends them: under its clock, with a keyframe every 2 s.

    With `repeats`, the encoder runs so many times faster than pairs are taken.
    """
    clocked = [with_clock(frame, number // RATE) for number, frame in enumerate(frames)]
    repeated = (frame for frame in clocked for _ in range(repeats))
    return through_codec(repeated, *codec, keyframes_every=2 * RATE * repeats)[::repeats]


def lit(rgbs, light):
    return [light(rgb, n / RATE).clip(0, 255).astype(np.uint8) for n, rgb in enumerate(rgbs)]


def still_scenes(rng):
    """Each one's kind, RGB frames and thermal frames, before the codec."""
    for pair, name in zip(islice(labelled(), 0, None, 4), cycle(LIGHTS)):
        rgb, ir = (cv2.resize(frame, (640, 480)) for frame in (pair.rgb, pair.ir))
        irs = [with_noise(ir, rng) for _ in range(_STILL_FRAMES)]
        yield f"still scene, {name} in RGB", lit([rgb] * _STILL_FRAMES, LIGHTS[name]), irs


def people(_):
    for name in CLIPS:
        rgbs, irs, _ = map(list, zip(*clip(name, 30 // RATE), strict=True))
        yield "people walking", rgbs, irs
        yield "people walking in the dark", [rgb // 30 for rgb in rgbs], irs
        for stop, light in zip(range(6, 24, 3), LIGHTS.values(), strict=True):
            rgb, ir = (each[:stop] + [each[stop]] * _FROZEN_FRAMES for each in (rgbs, irs))
            yield "people stop, and a light moves on", lit(rgb, light), ir


def measure_healthy(clips):
    rng, rows = np.random.default_rng(0), defaultdict(list)
    for kind, rgbs, irs in clips(rng):
        codec = CODECS[rng.integers(len(CODECS))]
        irs = streamed(irs, codec, 5 if "stop" in kind else 1)
        rows[kind].append(list(states(streamed(rgbs, codec), irs)))
    print_table(
        ["healthy", "clips that lost a sensor", "pairs"],
        [
            [
                kind,
                share(sum(not all(each) for each in clips), len(clips)),
                share(sum(each.count(False) for each in clips), sum(map(len, clips))),
            ]
            for kind, clips in rows.items()
        ],
    )


def frozen_clips():
    """Each one's kind, RGB frames, thermal frames, and the number of pairs before the freeze."""
    codecs = cycle(CODECS)
    for name in CLIPS:
        rgbs, irs, _ = map(list, zip(*clip(name, 30 // RATE), strict=True))
        for start in range(0, len(rgbs) - 5 - _FROZEN_FRAMES, 5 if name == "stairs" else 9):
            rgb = rgbs[start : start + 5 + _FROZEN_FRAMES]
            ir = irs[start : start + 5] + [irs[start + 4]] * _FROZEN_FRAMES
            clocked = [as_jpeg(with_clock(each, n // RATE), 85) for n, each in enumerate(ir)]
            yield "16 bits", rgb, list(map(narrow_band, ir)), 5
            yield "8 bits, under a running clock", rgb, clocked, 5
            yield "the same, from its first frame", rgb[4:], clocked[4:], 1
            yield "behind an H.264 or H.265 encoder", rgb, streamed(ir, next(codecs), 5), 5


def measure_frozen():
    delays = defaultdict(list)
    for kind, rgbs, irs, before in frozen_clips():
        after = list(states(rgbs, irs))[before:]
        delays[kind].append((after.index(False) + 1) / RATE if not after[-1] else None)
    rows = []
    for kind, each in delays.items():
        noticed = [delay for delay in each if delay is not None]
        rows.append([kind, share(len(noticed), len(each)), statistics.median(noticed or [np.nan])])
    print_table(["frozen thermal", "noticed within 3 s", "median delay, s"], rows)


if __name__ == "__main__":
    if sys.argv[1] == "frozen":
        measure_frozen()
    else:
        measure_healthy({"still": still_scenes, "people": people}[sys.argv[1]])
