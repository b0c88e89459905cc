"""Heat rules: on made-up readings, and on frames through the whole pipeline."""

from itertools import count
from math import nan

import numpy as np
import pytest

from icfusion import Detector
from icfusion.cameras.camera import Camera
from tests.rules.stage import Played, findings, person, strip, walk


def area(readings, **options):
    frames = [findings([], area_celsius=[("oven", celsius)]) for celsius in readings]
    return Played(frames, rate=1, heat={"oven": {"above_celsius": 60, **options}})


def test_an_area_is_hot_after_its_time_and_hovering_at_the_limit_is_told_once():
    played = area([20, 90, 90, 20, 70, 70, 75, 59, 61, 59, 59, 59, 50, 50, 45, 45])
    assert played.frames_of("hot") == [6] and played.frames_of("cool") == [14]
    hot, cool = (event.model_dump() for event in played.events)
    assert hot == {"type": "hot", "zone": "oven", "track_id": None, "label": None, "celsius": 75}
    assert cool == hot | {"type": "cool", "celsius": 45}


def test_no_reading_raises_nothing_and_clears_nothing():
    assert area([90, nan, nan, 90]).events == []
    played = area([90] + [nan] * 9, for_s=0)
    assert played.types == ["hot"]
    [cool] = played.scene.close("offline")
    assert (cool.type, cool.reason, cool.celsius) == ("cool", "offline", 90)


def test_a_cool_down_holds_back_the_next_alarm_until_it_ends():
    played = area([90, 20, 20, 20] + [90] * 10, for_s=0, cooldown_s=10)
    assert played.frames_of("hot") == [0, 10] and played.scene.hot() == ["oven"]


def test_a_hot_car_that_drives_out_of_the_area_has_left():
    rule = {"points": strip(0, 0.5), "classes": ["car"], "above_celsius": 100, "for_s": 0}
    played = Played(walk(400, 900, label="car", celsius=150), heat={"fire": rule})
    assert [(event.type, event.reason) for event in played.events] == [
        ("hot", None),
        ("cool", "left"),
    ]


def test_a_parked_car_that_burns_is_told_of_and_its_neighbours_are_not():
    others = [person(500, celsius=200), person(900, label="car", celsius=200)]
    frames = [[person(200, label="car", celsius=heat), *others] for heat in [30] * 5 + [150] * 15]
    rule = {"points": strip(0, 0.6), "classes": ["car"], "above_celsius": 100, "for_s": 1}
    played = Played(frames + [[]] * 25, heat={"fire": rule})
    assert played.told == [("hot", 1), ("cool", 1)] and played.frames_of("hot") == [10]
    assert played.events[1].reason == "lost"


@pytest.fixture(scope="module")
def watching(detector):
    rule = {
        "points": [[0.5, 0], [0.75, 0], [0.75, 0.5], [0.5, 0.5]],
        "above_celsius": 60,
        "for_s": 0,
    }
    plain = {"unit": "centikelvin", "heat": {"roof": rule}}
    sizes = {"rgb_size": (640, 480), "ir_size": (640, 480)}
    shifted = {"homography": [[1, 0, 100], [0, 1, 0], [0, 0, 1]], **sizes}
    cameras = {
        "plain": Camera(**plain),
        "masked": Camera(**plain, masks={"flue": strip(0.55, 0.7)}),
        "shifted": Camera(**plain, **shifted),
        "cropped": Camera(**plain, **sizes, crop=(320, 0, 640, 240)),
        "no unit": Camera(heat={"roof": rule}),
    }
    return Detector(detector.model, cameras=cameras)


_times = count(0, 100)


@pytest.mark.parametrize(
    ("camera", "with_rgb", "x", "hot"),
    [
        ("plain", True, 400, True),
        ("plain", False, 400, True),
        ("plain", True, 310, False),
        ("masked", True, 400, False),
        ("masked", True, 330, True),
        ("shifted", True, 230, True),
        ("shifted", False, 230, True),
        ("shifted", True, 400, False),
        ("cropped", True, 400, False),
        ("cropped", True, 500, True),
    ],
)
def test_an_area_is_measured_where_it_lies_in_thermal(watching, pair, camera, with_rgb, x, hot):
    rgb, ir = pair[0] if with_rgb else None, pair[1].copy()
    ir[100:106, x : x + 6] = round((120 + 273.15) * 100)
    result = watching.detect(rgb, ir, camera=camera, captured_at=next(_times))
    watching.end(camera)
    assert [(event.type, event.celsius) for event in result.zone_events] == [("hot", 120)] * hot


def test_a_heat_rule_with_no_temperatures_says_so(watching, pair):
    result = watching.detect(pair[0], (pair[1] // 16).astype(np.uint16), camera="no unit")
    assert any("heat rules do nothing" in warning for warning in result.warnings)
