"""Tracks and zones, on made-up detections at five pairs a second."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icfusion.cameras.camera import Camera
from icfusion.cameras.scene import Scene
from icfusion.findings import COLUMNS, Findings, Outcome

LABELS = "person", "car"
RIGHT_HALF = {"yard": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]}


def person(x, score=0.9, label="person", bottom=400):
    return [LABELS.index(label), score, x - 15, bottom - 100, x + 15, bottom]


def findings(hits, rgb=True):
    table = np.full((len(hits), COLUMNS), np.nan)
    table[:, :6] = np.reshape(hits, (-1, 6))
    return Findings(
        table, LABELS, threshold=0.5, classes=None, camera_threshold=0.5,
        statuses={"rgb": "ok" if rgb else "missing", "ir": "ok"},
        sizes=dict.fromkeys(["rgb", "ir"] if rgb else ["ir"], (1000, 500)),
        alignment="assumed", drift_check=None, warnings=(), model={"name": "", "id": ""},
        timing_ms={}, echoed={}, skew_ms=None, delay_ms=0,
    )  # fmt: skip


def follow(frames, times=None, **settings):
    scene = Scene(Camera(zones=RIGHT_HALF, **settings))
    ids, events = [], []
    for number, frame in enumerate(frames):
        found = frame if isinstance(frame, Findings) else findings(frame)
        event = Outcome(found, scene.follow(times[number] if times else number / 5, found)).event()
        ids.append([hit.track_id for hit in event.detections])
        events += [(each.type, each.track_id) for each in event.zone_events]
    return ids, events


def test_a_runner_keeps_one_id_and_enters_and_leaves_once():
    there_and_back = [*range(200, 700, 45), 690, 700, 690, *range(665, 100, -45)]
    ids, events = follow([[person(x)] for x in there_and_back])
    assert ids == [[1]] * len(there_and_back) and events == [("enter", 1), ("leave", 1)]


@given(st.integers(0, 999))
def test_standing_on_the_edge_with_jitter_and_gaps_does_not_flicker(seed):
    rng = np.random.default_rng(seed)
    frames = [
        [person(500 + rng.normal(0, 4), rng.choice([0.9, 0.3], p=[0.8, 0.2]))] if n % 10 < 7 else []
        for n in range(150)
    ]
    ids, events = follow(frames)
    assert {track for each in ids for track in each} == {1} and events == [("enter", 1)]


def test_one_false_frame_enters_nothing_and_a_lost_track_leaves():
    assert follow([[person(700)]] + [[]] * 20)[1] == []
    assert follow([[person(700)]] * 3 + [[]] * 12)[1] == [("enter", 1), ("leave", 1)]


def test_faint_detections_keep_a_track_alive_but_start_none():
    ids, events = follow(
        [[person(700)]] * 2 + [[person(700, 0.3), person(900, 0.3)]] * 30 + [[person(700)]]
    )
    assert ids[-2:] == [[], [1]] and events == [("enter", 1)]


def test_people_who_pass_each_other_keep_their_ids_and_a_car_takes_neither():
    frames = [[person(100 + 12 * n), person(400 - 12 * n, bottom=390)] for n in range(25)]
    ids, _ = follow([*frames, [person(112, label="car")]])
    assert ids == [[1, 2]] * 25 + [[3]]


def test_feet_on_the_frames_edge_are_inside():
    assert follow([[person(700, bottom=500)]] * 2)[1] == [("enter", 1)]


def test_after_an_outage_nobody_inherits_an_id():
    _, events = follow([[person(700)]] * 4, times=[0, 0.2, 60, 60.2])
    assert events == [("enter", 1), ("leave", 1), ("enter", 2)]


@pytest.mark.parametrize("rgb_first", [True, False])
def test_ids_and_zones_hold_when_only_the_narrower_thermal_view_is_left(rgb_first):
    both, in_thermal = findings([person(700, bottom=275)]), [0, 0.9, 370, 350, 430, 550]
    frames = [both] * 3 * rgb_first + [findings([in_thermal], rgb=False)] * 20
    zoomed = [[0.5, 0, 500], [0, 0.5, 0], [0, 0, 1]]
    ids, events = follow(frames, homography=zoomed, rgb_size=(1000, 500))
    assert ids == [[1]] * len(frames) and events == [("enter", 1)]
