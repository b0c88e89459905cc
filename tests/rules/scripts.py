"""Seeded scenes whose right alarms are known, for the tests and benchmarks/alarms.py."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tests.rules.stage import SIZE, Played, person, strip

RULES = {"zones": {"gate": strip(0.44, 0.56)}, "lines": {"fence": [[0.7, 0], [0.7, 1]]}}


class Camerawork(NamedTuple):
    """How badly the scene is detected."""

    jitter: float = 0.0
    """The standard deviation of each edge, in heights of the box."""
    missed: float = 0.0
    faint: float = 0.0
    """These two are shares of the sightings."""


PERFECT, POOR = Camerawork(), Camerawork(jitter=0.025, missed=0.1, faint=0.1)


class Script(NamedTuple):
    frames: list
    enters: int
    crossings: int
    rules: dict = RULES


def _filmed(rng, work, places, height, bottom=400):
    frames = []
    for x in places:
        luck = rng.random()
        hit = person(x, 0.35 if luck < work.faint else 0.8, bottom=bottom, height=height)
        hit[2:6] += rng.normal(0, work.jitter * height, 4)
        frames.append([hit] if 0 < x < SIZE[0] and luck < 1 - work.missed else [])
    return frames


def _together(*actors):
    return [[hit for each in frame for hit in each] for frame in zip(*actors, strict=True)]


def _height(rng):
    return rng.uniform(60, 300)


def _across(rng, step):
    places = np.arange(rng.uniform(0, step), SIZE[0], step)
    return places if rng.random() < 0.5 else SIZE[0] - places


def _plinth(rng, work, count, x, height, bottom=400):
    """Sure in about 26 of 68 frames, as a real one was, and faint or missed in the rest."""
    flicker = Camerawork(max(work.jitter, 0.015), missed=0.3, faint=0.32)
    return _filmed(rng, flicker, [x] * count, height, bottom)


def stroll(rng, work, rate):
    return Script(_filmed(rng, work, _across(rng, rng.uniform(10, 50)), _height(rng)), 1, 1)


def sprint(rng, work, rate):
    return Script(_filmed(rng, work, _across(rng, rng.uniform(80, 150)), _height(rng)), 1, 1)


def runs_at_the_camera(rng, work, rate):
    """Or away from it. From a high mast the box keeps its size, and from a low one it grows."""
    growth, bottoms = (
        rng.uniform(0, 0.6),
        np.arange(rng.uniform(100, 130), 500, rng.uniform(15, 100)),
    )
    slant = rng.uniform(-0.5, 0.5)
    frames = [
        _filmed(rng, work, [500 + slant * y], 60 + growth * (y - 100), y)[0]
        for y in bottoms[:: rng.choice([1, -1])]
    ]
    gate, fence = [[0, 0.5], [1, 0.5], [1, 0.6], [0, 0.6]], [[0, 0.7], [1, 0.7]]
    return Script(frames, 1, 1, {"zones": {"gate": gate}, "lines": {"fence": fence}})


def creep(rng, work, rate):
    return Script(_filmed(rng, work, np.arange(420, 760, rng.uniform(1, 3)), _height(rng)), 1, 1)


def two_who_meet(rng, work, rate):
    places = _across(rng, rng.uniform(20, 100))
    one = _filmed(rng, work, places, _height(rng), 380)
    return Script(_together(one, _filmed(rng, work, SIZE[0] - places, _height(rng), 420)), 2, 2)


def there_and_back(rng, work, rate):
    there = np.arange(rng.uniform(20, 60), 960, rng.uniform(20, 150))
    return Script(_filmed(rng, work, [*there, *there[-2::-1]], _height(rng)), 2, 2)


def walks_in_and_stands(rng, work, rate):
    there = np.arange(500, 0, -rng.uniform(20, 150))[::-1]
    return Script(_filmed(rng, work, [*there, *[500] * 30 * rate], _height(rng)), 1, 0)


def stands_and_then_goes(rng, work, rate):
    away = np.arange(500, SIZE[0], rng.uniform(20, 150))
    return Script(_filmed(rng, work, [*[500] * 10 * rate, *away], _height(rng)), 1, 1)


def stands_on_the_edges(rng, work, rate):
    def pause(x):
        return x + 8 * np.sin(np.arange(20 * rate) / rate * rng.uniform(1, 3))

    places = [*range(200, 440, 30), *pause(440), *range(440, 700, 30), *pause(700)]
    return Script(_filmed(rng, work, [*places, *range(700, 1000, 30)], _height(rng)), 1, 1)


def passes_a_plinth(rng, work, rate):
    places, height = [*[-1] * 10 * rate, *_across(rng, rng.uniform(20, 100))], _height(rng)
    places += [-1] * 20 * rate
    plinth = _plinth(
        rng, work, len(places), 500, height * rng.uniform(0.5, 1), rng.uniform(350, 400)
    )
    return Script(_together(_filmed(rng, work, places, height), plinth), 1, 1)


def only_plinths(rng, work, rate):
    height = _height(rng)
    places = rng.uniform(450, 550), rng.uniform(620, 690), 700
    return Script(_together(*(_plinth(rng, work, 60 * rate, x, height) for x in places)), 0, 0)


def only_false_boxes(rng, work, rate):
    """One in every fourth pair, anywhere."""
    frames = [
        [person(rng.uniform(0, SIZE[0]), bottom=rng.uniform(300, 500), height=_height(rng))]
        if rng.random() < 0.25
        else []
        for _ in range(60 * rate)
    ]
    return Script(frames, 0, 0)


SCRIPTS = (
    stroll, sprint, runs_at_the_camera, creep, two_who_meet, there_and_back, walks_in_and_stands, stands_and_then_goes,
    stands_on_the_edges, passes_a_plinth, only_plinths, only_false_boxes,
)  # fmt: skip


def judged(make, work, rate, seed):
    """How many alarms were due, and how many were missed, doubled, false or never cleared."""
    script = make(np.random.default_rng(seed), work, rate)
    played = Played(script.frames + [[]] * 6 * rate * bool(script.crossings), rate, **script.rules)
    told, faults = Counter(played.types), Counter()
    for due, given in ((script.enters, told["enter"]), (script.crossings, told["cross"])):
        faults["due"] += due
        faults["missed"] += max(due - given, 0)
        faults["doubled" if due else "false"] += max(given - due, 0)
    stays = 1 if make is walks_in_and_stands else 0
    faults["uncleared"] += max(told["enter"] - told["leave"] - stays, 0)
    return faults
