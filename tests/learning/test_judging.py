"""What is held out, what is taught, and when a model counts as better."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icfusion.events.review_store import ReviewStore
from icfusion.frames import Profile
from icfusion.reviews import Mark, Review, ReviewedFrames, unchecked
from icfusion.serving.evidence import evidence_of
from icfusion_model.data.dataset import Example
from icfusion_model.learning.comparison import Comparison, mistakes
from icfusion_model.learning.focus import all_but, focused
from icfusion_model.learning.lessons import Lesson, Moment, read_lessons, with_doubts
from icfusion_model.learning.restraint import least_share, unlearnt
from icfusion_model.learning.split import by_time
from icfusion_model.metrics import Found
from tests.learning.statue import deafened, review_the_sample
from tests.support import IR, RGB, SAMPLE_OBJECTS, iou

PERSON, STATUE, UNCHECKED = (0.1, 0.1, 0.2, 0.5), (0.4, 0.1, 0.5, 0.5), (0.7, 0.1, 0.8, 0.5)
NOW = datetime.now(UTC)


def corners(*boxes):
    return np.array(boxes, np.float32).reshape(-1, 4)


def lesson(camera="gate", time=0.0, has_false=True):
    crowds = [(0, corners(UNCHECKED)[0])]
    example = Example("", None, None, (640, 480), corners(PERSON), np.zeros(1, np.int64), crowds)
    false = corners(*[STATUE] * has_false), np.zeros(int(has_false), np.int64)
    return Lesson(Moment(camera, time), example, *false, Profile())


def found(*boxes, label=0):
    return Found(corners(*boxes), np.full(len(boxes), label), np.ones(len(boxes)))


moments = st.builds(Moment, st.sampled_from("ab"), st.integers(0, 600).map(float))


@given(st.lists(st.tuples(moments, st.booleans())), st.lists(moments), st.integers(0, 60))
def test_no_held_out_frame_has_a_neighbour_that_any_round_trains_on(reviewed, learnt, gap):
    reviewed.sort(key=lambda each: each[0].time)
    split = by_time([lesson(*moment, has_false) for moment, has_false in reviewed], learnt, gap)
    for held in (each.moment for each in split.held_out):
        for trained in [*learnt, *(each.moment for each in split.train)]:
            assert held.camera != trained.camera or abs(held.time - trained.time) > gap


def test_a_new_mistake_is_both_learnt_from_and_judged_by():
    week = [lesson(time=3600 * hour, has_false=False) for hour in range(90)]
    last_night = [lesson(time=3600 * 100 + 60 * minute) for minute in range(15)]
    split = by_time(week + last_night, [], 30)
    assert [sum(len(each.false_corners) for each in part) for part in split] == [10, 5]
    assert split.shortage() is None
    assert "0 are left to learn from" in by_time(last_night, [], 3600).shortage()


def test_false_alarms_alone_are_not_enough():
    nobody = replace(lesson().example, corners=corners(), classes=np.zeros(0, np.int64))
    only_false = [replace(lesson(time=60 * minute), example=nobody) for minute in range(60)]
    assert "have 0 boxes marked right" in by_time(only_false, [], 30).shortage()


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (found(PERSON, UNCHECKED), (0, 0)),
        (found(PERSON, STATUE), (1, 0)),
        (found(PERSON, PERSON), (1, 0)),
        (found(PERSON, label=1), (1, 1)),
        (found(), (0, 1)),
    ],
)
def test_mistakes_are_counted(answer, expected):
    assert mistakes(lesson(), answer) == expected


@pytest.mark.parametrize(
    ("new", "objection"),
    [
        ([found(PERSON)] * 12, None),
        ([found(PERSON, STATUE)] * 12, "no fewer mistakes"),
        ([found(PERSON)] * 11 + [found()], "misses more"),
        ([found(PERSON)] * 4 + [found(PERSON, STATUE)] * 8, "could be chance"),
    ],
)
def test_a_model_is_better_only_beyond_chance_and_with_nobody_lost(new, objection):
    said = Comparison([lesson()] * 12, [found(PERSON, STATUE)] * 12, new).objection()
    assert objection in said if objection else said is None


def test_only_judged_boxes_teach_and_what_was_never_shown_is_no_background(tmp_path, detector):
    near, far, car = (tuple(np.divide(box, [640, 480] * 2)) for _, box in SAMPLE_OBJECTS)
    marks = [Mark(label="person", corners=near, verdict="right"),
             Mark(label="person", corners=far, verdict="false")]  # fmt: skip
    frames = ReviewedFrames(RGB.read_bytes(), IR.read_bytes(), Profile(classes=("person",)))
    store, model = ReviewStore(tmp_path), detector.model
    for id, own in enumerate([marks, [Mark(label="person", corners=near)]]):
        store.save(Review(id=id, camera="a", time=NOW, captured_at="3.5", marks=own), frames)
    [taught] = with_doubts(read_lessons(store, model.description), model)
    assert taught.moment.time == NOW.timestamp()  # 3.5 is no date
    assert taught.example.corners == pytest.approx(corners(near))
    overlaps = [[iou(box, each) for each in (near, far, car)] for _, box in taught.example.crowds]
    assert (np.max(overlaps, axis=0) > 0.5).tolist() == [False, False, True]


def test_a_false_box_counts_by_its_score_even_below_the_threshold():
    both = found(PERSON, STATUE)
    assert unlearnt(lesson(), found(PERSON, UNCHECKED), 0.5) == 0
    assert unlearnt(lesson(), both._replace(scores=np.array([0.9, 0.3])), 0.5) == 0.3
    assert unlearnt(lesson(), both._replace(scores=np.array([0.4, 0.45])), 0.5) == 1.45


@pytest.mark.parametrize("needed", [0.25, 0.75, 1])
def test_the_least_change_that_learns_the_lessons_is_kept(tmp_path, detector, needed):
    review_the_sample(tmp_path, times=1)
    deaf = deafened(detector.model)
    lessons = read_lessons(ReviewStore(tmp_path), deaf.description)
    assert least_share(lessons, lambda share: deaf if share < needed else detector.model) == needed


def covers(regions, x, y):
    return any(x1 < x < x2 and y1 < y < y2 for x1, y1, x2, y2 in regions)


tenths = st.lists(st.integers(0, 10), min_size=2, max_size=2, unique=True).map(sorted)


@given(st.lists(st.tuples(tenths, tenths), max_size=5))
def test_the_rest_of_a_frame_is_all_that_no_box_covers(spans):
    boxes = corners(*[(x1, y1, x2, y2) for (x1, x2), (y1, y2) in spans]) / 10
    rest = list(all_but(boxes))
    for point in product(np.arange(0.05, 1, 0.1), repeat=2):
        assert covers(rest, *point) != covers(boxes, *point)


def test_a_class_is_background_only_where_a_reviewer_has_denied_it():
    crowds = focused(lesson(), classes=2).example.crowds
    spots = [(0.15, 0.3), (0.45, 0.3), (0.75, 0.3), (0.9, 0.9)]  # the three boxes, and the ground
    excused = [[covers([box for n, box in crowds if n == own], *spot) for spot in spots]
               for own in (0, 1)]  # fmt: skip
    assert excused == [[True, False, True, True], [False, True, True, True]]


def test_a_frozen_sensors_frame_is_not_kept(detector, pair):
    rgb, ir = pair[0], pair[1][::2, ::2]
    result = detector.detect(rgb, ir)
    result.sensors["rgb"].status = "frozen"
    review, frames = unchecked(1, "a", NOW, evidence_of(rgb, ir, Profile(), result), Profile())
    assert frames.rgb is None and frames.ir
    expected = np.divide([hit.ir_box for hit in result.detections], [320, 240] * 2)
    assert [mark.corners for mark in review.marks] == pytest.approx(expected)
