"""The scripted scenes, with and without motion detection. Walkers are drawn, and plinths not."""

import cv2
import numpy as np

from icfusion.cameras.attention import Attention
from icfusion.cameras.camera import Camera
from icfusion.cameras.state import CameraState
from tests.rules.scripts import PERFECT
from tests.rules.stage import SIZE, findings

CELL = 6
QUIET_S = 7  # before and after, so that the camera has come to rest


def drawn(backdrop, hits, rng, warmth=35):
    cells = np.zeros_like(backdrop)
    for _, _, x1, y1, x2, y2, _ in hits:
        if np.isclose(x2 - x1, 0.34 * (y2 - y1)):  # false objects are never filmed so exactly
            box = ((x1 + x2) / 2 / CELL, (y1 + y2) / 2 / CELL), ((x2 - x1) / CELL, (y2 - y1) / CELL)
            cv2.ellipse(cells, (*box, 0), warmth, cv2.FILLED)
    return backdrop + cells + rng.standard_normal(cells.shape, np.float32)


def still_scene(rng):
    coarse = rng.uniform(20, 200, (6, 12)).astype(np.float32)
    return cv2.resize(coarse, (SIZE[0] // CELL, SIZE[1] // CELL), interpolation=cv2.INTER_CUBIC)


def watched(make, work, rate, seed, motion):
    """The pair at which each alarm came, by type, and the share of pairs that were looked at."""
    script, truth = (make(np.random.default_rng(seed), each, rate) for each in (work, PERFECT))
    quiet, rng = [[]] * QUIET_S * rate, np.random.default_rng(seed)
    state, attention = CameraState(Camera(**script.rules)), Attention(rng.uniform(0, 4))
    alarms, looks, backdrop = {"enter": [], "cross": [], "leave": []}, [], still_scene(rng)
    found = findings([])
    frames = zip(quiet + script.frames + quiet, quiet + truth.frames + quiet, strict=True)
    for number, (hits, true_hits) in enumerate(frames):
        time, spots = number / rate, []
        if motion:
            spots = attention.spots(time, {"ir": drawn(backdrop, true_hits, rng)}, state.interest())
        looks.append(spots is not None)
        found = found._replace(is_carried_on=True) if spots is None else findings(hits)
        for event in state.follow(time, found).zone_events:
            alarms[event.type].append(number)
    return alarms, np.mean(looks)


def differences(always, on_motion):
    """Alarms that were lost, that were added, and that came over one pair late."""
    lost = added = late = 0
    for kind, due in always.items():
        given = on_motion[kind]
        lost, added = lost + max(len(due) - len(given), 0), added + max(len(given) - len(due), 0)
        if len(due) == len(given):
            late += sum(came > wanted + 1 for wanted, came in zip(due, given, strict=True))
    return np.array([lost, added, late])
