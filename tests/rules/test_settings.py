"""Rules as the cameras file gives them, and schedules."""

import pickle
import re
from datetime import datetime
from pathlib import Path

import pytest

from icfusion.cameras.camera import Camera, check_classes
from icfusion.cameras.file import parse_cameras_file
from icfusion.cameras.schedule import Schedule
from icfusion.errors import ConfigError
from tests.rules.stage import LABELS
from tests.support import ROOT

AREA, LINE = "[[0, 0], [1, 0], [1, 1]]", "[[0.5, 0], [0.5, 1]]"


def cameras(text):
    found = parse_cameras_file(text, Path("cameras.toml")).cameras
    check_classes(found, LABELS)
    return found


def test_the_manuals_examples_are_sound_and_survive_the_way_to_a_worker_or_a_client():
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        [camera] = cameras(example).values()
        assert camera.rules and pickle.loads(pickle.dumps(camera)) == Camera.of(camera) == camera
        assert Camera.model_validate_json(camera.model_dump_json()) == camera


def test_plain_points_are_a_rule_with_no_options():
    plain = cameras(f"[cameras.a]\nzones.z = {AREA}")
    assert plain == cameras(f"[cameras.a.zones.z]\npoints = {AREA}")
    assert plain["a"].points()["zones"] == {"z": ((0, 0), (1, 0), (1, 1))}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zones.z = [[0, 0], [1, 0], [0, 1], [1, 1]]", "zones.z: its sides cross"),
        (f"masks.m = {LINE}", "masks.m: expected three corners"),
        ("lines.l = [[0, 0], [640, 480]]", "lines.l: .* fractions"),
        ("lines.l = [[0, 0], [0, 0]]", "lines.l: expected two points"),
        ("lines.l = []", "lines.l: expected two points"),
        (f"lines.l = {{points = {LINE}, direction = 'up'}}", "crossed left or right, not up"),
        (f"zones.z = {{points = {AREA}, dwell = 3}}", "zones.z.dwell: unknown key"),
        (f"zones.z = {{points = {AREA}, classes = ['cat']}}", "a.zones.z.classes: 'cat' is not"),
        (f"classes = ['car']\nlines.l = {{points = {LINE}, classes = ['person']}}", "the camera's"),
        (f"zones.z = {{points = {AREA}, min_size = [40, 80]}}", "zones.z.min_size"),
        (f"zones.z = {{points = {AREA}, min_size = [0, 0.5], max_size = [1, 0.2]}}", "below max"),
        (f"zones.x = {AREA}\nlines.x = {LINE}", "two rules are named 'x'"),
        (f"zones.z = {{points = {AREA}, schedule = 'mon'}}", "needs a time_zone"),
        (f"zones.z = {{points = {AREA}, schedule = 'weekdays'}}", "'weekdays': expected days"),
        (f"zones.z = {{points = {AREA}, schedule = '8:00-25:00'}}", "00:00 to 24:00"),
        (f"zones.z = {{points = {AREA}, schedule = ''}}", "expected days"),
        ("time_zone = 'Europe'", "time_zone: expected a time zone"),
        ("time_zone = '../Berlin'", "time_zone: expected a time zone"),
        (f"heat.h = {AREA}", "heat.h.above_celsius"),
        ("heat.h = {above_celsius = 50, min_score = 0.8}", "so give classes"),
        (f"rgb_crop = [0, 0, 99, 99]\nlines.l = {LINE}", "lines.l: it needs rgb_size"),
    ],
)
def test_a_wrong_rule_is_named_with_its_cause(text, message):
    with pytest.raises(ConfigError, match=message):
        cameras(f"[cameras.a]\n{text}")


@pytest.mark.parametrize(
    ("period", "inside", "outside"),
    [
        # The 23rd of March 2026 is a Monday. Berlin's clocks go forward on the 29th.
        ("mon-fri 18:00-07:00", ["23T17:00", "28T05:59"], ["23T05:00", "23T16:59", "28T06:00"]),
        ("Sat, Sun", ["27T23:00", "29T21:59"], ["27T22:59", "29T22:00"]),
        ("sun 22:00 - 6:00", ["23T04:59", "30T03:59"], ["23T05:00", "30T04:00"]),
        ("fri-mon 00:00-24:00", ["23T12:00", "27T12:00"], ["24T12:00", "26T12:00"]),
        ("09:00-17:00", ["28T08:00", "29T07:00"], ["28T07:59", "29T15:00"]),
    ],
)
def test_schedules_go_by_the_clock_on_the_wall(period, inside, outside):
    schedule = Schedule([period], "Europe/Berlin")
    for moment in inside + outside:
        time = datetime.fromisoformat(f"2026-03-{moment}Z").timestamp()
        assert schedule.covers(time) == (moment in inside), moment
