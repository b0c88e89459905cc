"""Cameras and sensors that fail and recover, and the ordinary hiccups that are no failure."""

import pytest

from icfusion.cameras.camera import Camera
from icfusion.cameras.outages import Outages

POSTED, PULLED = Camera(), Camera(rgb_source="x", ir_source="y")
STATUSES = {"o": "ok", "m": "missing", "b": "blank", "f": "frozen"}


def told(camera, thermal, rate=5):
    """Each letter is the thermal status of a pair, and each dot a pair that does not come."""
    outages, events = Outages(), []
    for number, letter in enumerate(thermal):
        if letter != ".":
            statuses = {"rgb": "ok", "ir": STATUSES[letter]}
            events += outages.after_pair(camera, statuses, number / rate)
        for _ in range(round(20 / rate)):
            events += outages.after_silence(camera, 0.05)
    return [f"{event.sensor or 'camera'} {event.type}" for event in events]


@pytest.mark.parametrize(
    ("letter", "condition"), [("m", "down"), ("b", "covered"), ("f", "frozen")]
)
@pytest.mark.parametrize("camera", [POSTED, PULLED])
def test_a_sensor_fails_once_and_recovers_once(camera, letter, condition):
    assert told(camera, "o" * 5 + letter * 40 + "o" * 40) == [f"ir {condition}", "ir up"]


def test_a_sensor_that_fails_in_two_ways_by_turns_is_told_of_once():
    assert told(PULLED, "o" * 5 + "bbbmmm" * 10) == ["ir down"]


def test_a_brief_recovery_is_not_told_and_does_not_hasten_the_next_failure():
    assert told(PULLED, "m" * 20 + "o" * 8 + "b" * 8 + "m" * 20) == ["ir down"]


def test_a_covered_camera_is_blind_until_its_first_usable_frame():
    outages, blind = Outages(), []
    for second, status in enumerate(["ok", "blank", "blank", "blank", "ok", "blank", "ok", "ok"]):
        outages.after_pair(POSTED, {"rgb": status, "ir": status}, second)
        blind.append(outages.is_blind)
    assert blind == [False, False, False, True, False, True, False, False]


def test_a_shutter_and_lone_frames_are_no_failure():
    assert told(PULLED, ("o" * 20 + "b" * 5 + "ooommo" + "f" * 5 + "." * 15) * 5) == []


def test_a_sensor_that_never_posts_is_not_missed_but_a_source_is():
    assert (told(POSTED, "m" * 50), told(PULLED, "m" * 50)) == ([], ["ir down"])


def test_a_pulled_camera_is_down_each_time_it_falls_silent():
    assert told(PULLED, ("ooo" + "." * 40) * 2) == ["camera down", "camera up", "camera down"]
    assert (told(PULLED, "." * 100), told(POSTED, "." * 100)) == (["camera down"], [])


def test_a_camera_that_posts_once_a_minute_is_down_only_when_it_stops():
    assert told(POSTED, ("o" + "." * 59) * 5, rate=1) == []
    assert told(POSTED, ("o" + "." * 59) * 5 + "." * 200, rate=1) == ["camera down"]
