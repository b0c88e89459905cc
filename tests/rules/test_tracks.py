"""Ids, on made-up detections."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.rules.stage import Played, findings, person, strip, walk

YARD = {"yard": strip(0.5, 1)}
EVERYWHERE = {"all": strip(0, 1)}


@given(st.integers(5, 150), st.sampled_from([1, 2, 5]), st.integers(40, 380))
def test_from_a_stroll_to_a_sprint_there_is_one_id_and_one_alarm(step, rate, height):
    frames = [[person(x, height=height)] for x in range(20, 1000, step)]
    played = Played(frames, rate, zones=EVERYWHERE)
    assert played.ids == [[1]] * len(frames) and played.told == [("enter", 1)]


@pytest.mark.parametrize(
    "times",
    [[n // 3 for n in range(14)], [n / 50 for n in range(14)], np.cumsum([0.1, 0.6] * 7).tolist()],
    ids=["whole seconds", "posted in a burst", "uneven"],
)
def test_a_poor_clock_does_not_split_a_track(times):
    assert Played(walk(40, 950, step=70), times=times).ids == [[1]] * 14


@pytest.mark.parametrize("sure", [1, 4])
def test_one_miss_and_then_faint_sightings_keep_the_id(sure):
    frames = walk(100, 500)
    frames[sure:-1] = [[], *walk(120 + 20 * sure, 480, score=0.3)]
    assert Played(frames).ids[-1] == [1]


def test_three_missed_pairs_keep_the_id_however_long_they_take():
    frames = walk(100, 900, step=40)
    frames[10:13] = [[]] * 3
    assert Played(frames, rate=1).ids[-1] == [1]


def test_a_camera_whose_fps_says_that_it_is_slow_keeps_its_tracks():
    standing = [[person(500)]] * 3
    assert Played(standing, rate=0.05, fps=0.05).ids == [[1], [1], [1]]
    assert Played(standing, rate=0.05).ids == [[1], [2], [3]]


def test_a_sure_sighting_is_taken_before_a_faint_one_that_is_nearer():
    frames = [*walk(100, 300), [person(340), person(320, 0.3)]]
    assert Played(frames).ids[-1] == [1]


def test_a_faint_second_box_on_one_person_does_not_keep_another_in_the_zone():
    standing = [person(700), person(704, 0.3)]
    frames = [[*frame, person(700)] for frame in walk(400, 680)] + [standing] * 30
    assert [kind for kind, _ in Played(frames, zones=YARD).told] == ["enter", "leave"]


def test_few_tracks_wait_to_be_seen_again():
    crowd = [
        person(x, bottom=y, height=50) for x in range(25, 1000, 50) for y in range(90, 500, 90)
    ]
    zones = {"all": {"points": strip(0, 1), "count_still": True}}
    played = Played([crowd, crowd, []], zones=zones)
    assert (played.types.count("enter"), played.scene.occupancy()) == (100, {"all": 64})
    assert played.types.count("leave") == 36


def test_a_class_that_the_camera_is_not_about_raises_nothing():
    assert Played(walk(400, 800), zones=YARD, classes=["car"]).events == []


def test_faint_detections_start_no_track():
    assert Played(walk(400, 800, score=0.3), zones=YARD).events == []


def test_people_who_pass_each_other_keep_their_ids_and_a_car_takes_neither():
    frames = [[person(100 + 12 * n), person(400 - 12 * n, bottom=390)] for n in range(25)]
    assert Played([*frames, [person(112, label="car")]]).ids == [[1, 2]] * 25 + [[3]]


def test_one_who_is_hidden_behind_another_for_three_seconds_keeps_the_id():
    near = person(500, 0.95, bottom=480, height=300)
    frames = [[near] if 460 < x < 540 else [near, person(x)] for x in range(380, 620, 5)]
    assert Played(frames).ids[-1] == [1, 2]


def test_a_second_box_on_one_person_raises_no_second_alarm():
    frames = [[person(x), person(x + 3, 0.6, height=110)] for x in range(300, 800, 20)]
    assert Played(frames, zones=YARD).told == [("enter", 1)]


def test_hidden_legs_do_not_move_the_feet_into_a_zone():
    frames = walk(100, 900)
    frames[20][0][5] -= 45
    assert Played(frames, zones={"lawn": [[0, 0], [1, 0], [1, 0.75], [0, 0.75]]}).events == []


@pytest.mark.parametrize("then", [60, -60])
def test_after_an_outage_or_a_reset_clock_nobody_inherits_an_id(then):
    times = [100 + n / 5 for n in range(6)] + [100 + then + n / 5 for n in range(6)]
    played = Played(walk(600, 820), times=times, zones=YARD)
    assert played.told == [("enter", 1), ("leave", 1), ("enter", 2)]


@pytest.mark.parametrize("rgb_first", [True, False])
def test_ids_and_zones_hold_when_only_the_narrower_thermal_view_is_left(rgb_first):
    places = range(600, 900, 20)
    both = [findings([person(x, bottom=225)]) for x in places]
    alone = [findings([person(2 * (x - 500), bottom=450, height=200)], rgb=False) for x in places]
    zoomed = {"homography": [[0.5, 0, 500], [0, 0.5, 0], [0, 0, 1]], "ir_size": (1000, 500)}
    frames = both[:5] + alone[5:] if rgb_first else alone
    played = Played(frames, zones={"yard": strip(0.75, 1)}, rgb_size=(1000, 500), **zoomed)
    assert played.ids == [[1]] * len(frames) and played.frames_of("enter") == [8]


@given(st.integers(0, 9999))
def test_whatever_is_detected_events_pair_up_and_what_is_counted_is_given(seed):
    rng, frames = np.random.default_rng(seed), []
    places = rng.uniform(0, 1000, 12)
    for _ in range(40):
        places = (places + rng.normal(0, 30, 12)).clip(0, 1000)
        frames.append(
            [
                person(x, rng.random(), height=rng.choice([0, 100, 100, 110, 400]))
                for x in places[rng.random(12) < 0.8]
            ]
        )
    times = np.cumsum(rng.choice([0, 0.03, 0.2, 1, 30], 40, p=[0.1, 0.2, 0.5, 0.18, 0.02]))
    played = Played(frames, times=times.tolist(), zones=YARD)
    inside = set()
    for event in played.events + played.scene.close("stopped"):
        assert (event.track_id in inside) == (event.type == "leave")
        inside ^= {event.track_id}
    assert not inside
    for result in played.results:
        ids = [hit.track_id for hit in result.detections if hit.track_id]
        assert len(ids) == len(set(ids))
        assert result.occupancy["yard"] == sum(hit.zones == ["yard"] for hit in result.detections)
