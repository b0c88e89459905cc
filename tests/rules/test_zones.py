"""Zones, lines and masks, on made-up detections at five pairs a second."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.rules.stage import Played, findings, person, strip, walk

GATE, FENCE = strip(0.4, 0.6), [[0.5, 0], [0.5, 1]]
NOBODY = [[]] * 25


def gate(frames, start=0, time_zone=None, **options):
    zones = {"gate": {"points": GATE, **options}}
    return Played(frames, start=start, zones=zones, time_zone=time_zone)


def fence(frames, points=FENCE, **options):
    return Played(frames, lines={"fence": {"points": points, **options}})


def directions(played):
    return [event.direction for event in played.events]


def test_a_path_that_crosses_a_zone_between_two_pairs_has_entered_it():
    played = Played(walk(80, 920, step=140), rate=1, zones={"slit": strip(0.55, 0.56)})
    enter, leave = played.events
    assert (enter.type, enter.zone, enter.label, enter.score) == ("enter", "slit", "person", 0.9)
    assert enter.box == (623, 300, 657, 400) and (leave.type, leave.reason) == ("leave", "left")


def test_one_who_stops_just_outside_leaves_after_a_second():
    played = gate(walk(300, 580) + [[person(635)]] * 10)
    assert played.types == ["enter", "leave"] and played.frames_of("leave") == [20]


def test_one_who_was_last_seen_outside_has_left_and_is_not_lost():
    assert [event.reason for event in gate(walk(300, 640) + NOBODY).events] == [None, "left"]


def test_a_walk_past_a_zone_enters_nothing():
    assert Played(walk(0, 1000), zones={"far": [[0, 0], [1, 0], [0.5, 0.79]]}).events == []


def test_feet_on_the_frames_edge_are_inside():
    assert gate(walk(300, 500, bottom=500)).types == ["enter"]


def test_what_has_never_moved_counts_only_where_that_is_asked():
    parked = [[person(500, label="car")]] * 100
    assert gate(parked).events == [] and gate(parked).results[-1].occupancy == {"gate": 0}
    assert gate(parked, count_still=True).frames_of("enter") == [1]


@pytest.mark.parametrize(
    "then",
    [walk(500, 540, step=0.05), walk(500, 540, step=5), [[person(570)]] * 10],
    ids=["creeps", "shuffles", "takes one step"],
)
def test_one_who_is_there_from_the_start_enters_on_moving(then):
    played = gate([[person(500)]] * 50 + then)
    assert played.told == [("enter", 1)] and played.frames_of("enter")[0] > 50


def test_one_who_paces_about_where_they_were_first_seen_has_moved():
    frames = [[person(500 + shift, height=190)] for shift in (0, -40, -70, -52, -22, 8, 37, 18)]
    assert Played(frames * 3, rate=2, zones={"gate": GATE}).told == [("enter", 1)]


def test_one_who_comes_straight_at_a_low_camera_has_moved():
    frames = [[person(500, bottom=200 + 0.9 * h, height=h)] for h in range(60, 200, 4)]
    assert gate(frames).told == [("enter", 1)]


def test_one_who_stands_still_stays_through_faint_spells_and_short_gaps():
    still = ([[person(500)]] * 5 + [[person(500, 0.3)]] * 100 + [[]] * 15) * 10
    played = gate(walk(300, 500) + still)
    assert played.told == [("enter", 1)] and played.scene.occupancy() == {"gate": 1}
    faint, gap = played.results[-20], played.results[-1]
    assert [hit.score for hit in faint.detections] == [0.3] and faint.occupancy == {"gate": 1}
    assert gap.detections == [] and gap.occupancy == {"gate": 0}


def test_faint_sightings_alone_hold_an_alarm_for_a_minute_at_most():
    played = gate(walk(300, 500) + [[person(500, 0.3)]] * 400)
    assert played.types == ["enter", "leave"] and played.results[-1].detections == []


def test_one_who_is_lost_while_standing_is_known_again_without_moving():
    played = gate(walk(300, 500) + [[person(500)]] * 10 + NOBODY * 2 + [[person(500)]])
    assert played.told == [("enter", 1), ("leave", 1), ("enter", 1)]
    assert played.events[1].reason == "lost"


def test_a_requests_higher_threshold_hides_boxes_and_their_count_but_no_event():
    played = gate([findings(frame)._replace(threshold=0.95) for frame in walk(300, 500)])
    assert played.types == ["enter"] and played.results[-1].detections == []
    assert played.results[-1].occupancy == {"gate": 0}


@given(st.integers(0, 999))
def test_standing_on_an_edge_with_jitter_and_gaps_causes_no_storm(seed):
    rng = np.random.default_rng(seed)
    frames = walk(300, 500) + [
        [person(500 + rng.normal(0, 4), rng.choice([0.9, 0.3], p=[0.8, 0.2]))] if n % 10 < 7 else []
        for n in range(150)
    ]
    played = Played(frames, zones={"yard": strip(0.5, 1)}, lines={"fence": FENCE})
    assert sorted(played.told) == [("cross", 1), ("enter", 1)]


@pytest.mark.parametrize("reason", ["offline", "changed", "stopped"])
def test_closing_gives_each_enter_its_leave_once(reason):
    scene = gate(walk(300, 500)).scene
    assert [(e.type, e.track_id, e.reason) for e in scene.close(reason)] == [("leave", 1, reason)]
    assert scene.close(reason) == [] and scene.occupancy() == {"gate": 0}
    assert scene.follow(3, findings([person(500)])).tracks == {0: (2, [])}


def test_dwell_is_told_once_of_those_who_stay_so_long():
    played = gate(walk(310, 490) + [[person(490)]] * 100, dwell_s=9.9)
    assert played.frames_of("enter") == [5] and played.frames_of("dwell") == [55]
    assert gate(walk(300, 900) + NOBODY * 3, dwell_s=9.9).types == ["enter", "leave"]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"classes": ["car"]}, False),
        ({"classes": ["car", "person"]}, True),
        ({"min_score": 0.95}, False),
        ({"min_score": 0.85}, True),
        ({"min_size": [0, 0.21]}, False),
        ({"min_size": [0.04, 0]}, False),
        ({"max_size": [1, 0.19]}, False),
        ({"max_size": [0.03, 1]}, False),
        ({"min_size": [0.03, 0.19], "max_size": [0.04, 0.21]}, True),
    ],
)
def test_a_rule_is_about_some_objects_only(options, told):
    frames = walk(100, 900)
    assert gate(frames, **options).types == ["enter", "leave"] * told
    assert fence(frames, **options).results[-1].counts == {"fence": {"left": 0, "right": told}}


def test_one_good_sighting_meets_a_least_score():
    frames = walk(100, 900, score=0.6)
    frames[3] = [person(160, 0.9)]
    assert gate(frames, min_score=0.8).types == ["enter", "leave"]


def test_a_cool_down_silences_the_next_passer_but_not_one_who_outstays_it():
    passer = walk(300, 700) + NOBODY
    played = gate(passer * 2 + walk(300, 500) + [[person(500)]] * 100, cooldown_s=30)
    assert played.told == [("enter", 1), ("leave", 1), ("enter", 3)]
    assert np.diff(played.frames_of("enter")) == pytest.approx([150], abs=1)
    played = fence(passer * 2, cooldown_s=30)
    assert played.told == [("cross", 1)] and played.scene.counts()["fence"]["right"] == 2


def test_a_schedule_silences_a_rule_and_one_who_is_inside_when_it_begins_is_told_of():
    night = {"schedule": "22:00-06:00", "time_zone": "Asia/Tokyo"}
    frames = walk(300, 500) + [[person(500)]] * 100
    noon, late = (datetime.fromisoformat(f"2026-03-02T{t}+09:00") for t in ("12:00", "21:59:50"))
    silent = gate(frames, noon.timestamp(), dwell_s=5, **night)
    assert silent.events == [] and silent.results[-1].occupancy == {"gate": 1}
    assert silent.results[-1].warnings == [] and silent.scene.close("stopped") == []
    assert gate(frames, late.timestamp(), **night).frames_of("enter") == [50]


def test_with_no_date_a_schedule_is_ignored_and_that_is_said():
    played = gate(walk(300, 500), schedule="mon 01:00-02:00", time_zone="UTC")
    assert played.types == ["enter"] and "no date" in played.results[0].warnings[0]


@pytest.mark.parametrize("order", [1, -1])
def test_directions_are_as_seen_in_the_picture_whichever_way_a_line_is_drawn(order):
    played = fence(walk(100, 900, 100, 900), FENCE[::order])
    assert directions(played) == ["right", "left", "right"]
    assert played.results[-1].counts == {"fence": {"left": 1, "right": 2}}
    down = [[person(500, bottom=y)] for y in range(110, 500, 20)]
    assert directions(fence(down + down[::-1], [[0, 0.5], [1, 0.6]][::order])) == ["down", "up"]


def test_a_crossing_is_told_with_the_first_pair_beyond_the_line():
    assert fence(walk(401, 601, step=2)).frames_of("cross") == [50]


def test_a_line_with_a_direction_tells_of_that_one_and_counts_both():
    played = fence(walk(100, 900, 100), direction="left")
    assert directions(played) == ["left"]
    assert played.scene.counts() == {"fence": {"left": 1, "right": 1}}


def test_a_line_ends_at_its_points_and_may_bend():
    assert fence(walk(100, 900), [[0.5, 0], [0.5, 0.7]]).events == []
    through_the_corner = fence(walk(100, 900), [[0.4, 0], [0.5, 0.8], [0.4, 1]])
    assert directions(through_the_corner) == ["right"]


@pytest.mark.parametrize("step", [10, 140])
def test_nothing_counts_in_a_mask(step):
    rules = {"zones": {"gate": strip(0.54, 0.56)}, "lines": {"fence": [[0.55, 0], [0.55, 1]]}}
    frames, mask = walk(80, 920, step=step), strip(0.525, 0.575)
    played = Played(frames, masks={"flag": mask}, **rules)
    assert played.events == []
    assert [bool(ids) for ids in played.ids] == [
        abs((h[2] + h[4]) / 2 - 550) > 25 for [h] in frames
    ]
    for_cars = Played(frames, masks={"road": {"points": mask, "classes": ["car"]}}, **rules)
    assert sorted(for_cars.types) == ["cross", "enter", "leave"]
