"""Motion detection: when the network looks at a live camera, and where."""

import cv2
import numpy as np
import pytest

from icfusion.cameras.attention import CHECK_EVERY_S, Attention, Interest
from tests.rules.scripts import PERFECT, SCRIPTS
from tests.rules.watching import differences, still_scene, watched

SETTLED = Interest(is_settled=True, has_thermal=True)
RATE = 5


def looks(change, sensor="ir", interest=SETTLED, seconds=24):
    """The spots of each pair that is looked at, by its time, from the eighth second on."""
    rng, attention, looked = np.random.default_rng(0), Attention(first_check=0), {}
    scene = still_scene(rng)
    for time in np.arange(seconds * RATE) / RATE:
        pictures = {s: scene + rng.standard_normal(scene.shape, np.float32) for s in ("rgb", "ir")}
        change(pictures[sensor], time)
        if (spots := attention.spots(time, pictures, interest)) is not None and time >= 8:
            looked[time] = spots
    return looked


CHECKS = list(np.arange(8, 24, CHECK_EVERY_S))


def blinking(row):
    def change(cells, time):
        cells[row : row + 3, 20:30] += 60 * (time // 1 % 2)

    return change


def test_a_still_scene_is_only_checked_now_and_then():
    assert list(looks(lambda *_: None)) == CHECKS


def test_an_unsettled_camera_is_looked_at_though_nothing_moves():
    assert len(looks(lambda *_: None, interest=Interest())) == 16 * RATE


@pytest.mark.parametrize("sensor", ["rgb", "ir"])
def test_a_running_clock_wakes_nothing(sensor):
    assert list(looks(blinking(2), sensor)) == CHECKS


def test_a_blinking_light_is_passed_over_only_while_thermal_would_see_a_person_there():
    assert list(looks(blinking(40), "rgb")) == CHECKS
    assert len(looks(blinking(40), "rgb", SETTLED._replace(has_thermal=False))) == 16 * RATE
    assert len(looks(blinking(40), "ir")) == 16 * RATE


def test_a_creeper_is_never_learnt_as_background():
    def creep(cells, time):
        figure = np.zeros_like(cells)
        figure[40:45, 50:52] = 40
        cells += cv2.warpAffine(
            figure, np.float32([[1, 0, time / 30], [0, 1, 0]]), cells.shape[::-1]
        )

    spots = [box for each in looks(creep, seconds=90).values() for _, box in each]
    assert len(spots) >= 3
    assert all(0.28 < x1 < x2 < 0.36 and 0.45 < y1 < y2 < 0.58 for x1, y1, x2, y2 in spots)


def test_a_part_of_a_known_object_gets_no_close_view():
    known = SETTLED._replace(known=[(0.1, 0.3, 0.2, 0.9)])
    assert any(looks(blinking(40)).values())
    assert not any(looks(blinking(40), interest=known).values())


@pytest.mark.parametrize("script", SCRIPTS)
def test_no_alarm_is_lost_added_or_late(script):
    for rate, seed in ((2, 1), (5, 2)):
        (always, _), (on_motion, share) = (watched(script, PERFECT, rate, seed, m) for m in (0, 1))
        assert differences(always, on_motion).tolist() == [0, 0, 0]
        assert share < 1
