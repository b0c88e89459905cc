"""One object gets one box, and two who overlap stay two."""

import numpy as np
import pytest

from icfusion.runtime.engine import Outputs
from icfusion.serving.objects import objects_in
from tests.support import iou, shared

NEAR, FAR = np.array([0.3, 0.05, 0.55, 0.95]), np.array([0.3, 0.5, 0.34, 0.65])


def two_queries(box, overlap, second_class=0):
    shift = (box[2] - box[0]) * (1 - overlap) / (1 + overlap)
    scores = np.zeros((2, 3), np.float32)
    scores[0, second_class], scores[1, 0] = 0.7, 0.9
    return Outputs(scores, np.float32([box + np.array([shift, 0, shift, 0]), box]))


@pytest.mark.parametrize(
    ("box", "overlap", "count"),
    [(NEAR, 0.98, 1), (NEAR, 0.65, 1), (NEAR, 0.5, 2), (FAR, 0.9, 1), (FAR, 0.7, 2)],
)
def test_a_repeat_goes_and_the_better_box_stays(box, overlap, count):
    found = objects_in(two_queries(box, overlap), 0.5)
    assert found.scores.tolist() == [0.9, 0.7][:count] and np.allclose(found.boxes[0], box)


def test_a_rider_and_a_bicycle_stay_two():
    assert objects_in(two_queries(NEAR, 0.9, second_class=2), 0.5).classes.tolist() == [0, 2]


def test_threshold_zero_still_gives_every_query():
    assert objects_in(two_queries(NEAR, 0.9), 0).scores.tolist() == [0.9, 0]


def test_real_near_people_get_one_box_each(detector):
    frames = (shared(f"data/field/near_{sensor}.png") for sensor in ("rgb", "ir"))
    people = detector.detect(*frames, classes="person").detections
    first, second = [hit.box for hit in people if hit.box[3] - hit.box[1] > 300]
    assert iou(first, second) < 0.2
