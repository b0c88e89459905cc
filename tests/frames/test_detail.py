"""Close views: where they lie, and how their boxes are joined."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icfusion.frames import InputSpec
from icfusion.frames.windows import MOST_CLOSE_VIEWS, WHOLE, aimed_at, covering
from icfusion.runtime.engine import Outputs
from icfusion.serving.seams import joined
from tests.support import iou

SPEC = InputSpec(width=512, height=384)
sides = st.integers(16, 20_000)


@given(sides, sides, st.sampled_from(["auto", "full"]))
def test_windows_cover_any_frame_within_the_limit(width, height, detail):
    windows = np.reshape(covering((width, height), SPEC, detail), (-1, 4))
    assert len(windows) <= MOST_CLOSE_VIEWS
    for axis in (0, 1) if len(windows) else ():
        starts, ends = np.unique(windows[:, axis]), np.unique(windows[:, axis + 2])
        assert (starts[0], ends[-1]) == pytest.approx((0, 1))
        assert (starts[1:] < ends[:-1]).all()


@pytest.mark.parametrize(
    "size", [(160, 120), (640, 512), (704, 576), (1920, 1080), (1080, 1920), (3440, 1440)]
)
def test_auto_is_one_pass_for_cameras_of_usual_shapes(size):
    assert covering(size, SPEC, "auto") == []


def test_auto_gives_a_panorama_one_row_of_views():
    windows = covering((5120, 960), SPEC, "auto")
    assert len(windows) == 4
    assert {(y1, y2) for _, y1, _, y2 in windows} == {(0, 1)}


def test_close_views_are_aimed_only_at_far_spots_and_near_ones_share_one():
    far, beside, near = [0.9, 0.5, 0.91, 0.53], [0.85, 0.5, 0.86, 0.53], [0.1, 0.1, 0.3, 0.8]
    [(x1, y1, x2, y2)] = aimed_at(np.array([near, far, beside]), (1920, 1440), SPEC)
    assert x1 < 0.85 < 0.91 < x2 <= 1
    assert y1 < 0.5 < 0.53 < y2
    assert aimed_at(np.array([far]), (640, 512), SPEC) == []


def as_seen(people, window):
    """What a perfect network gives: the part of each person that the window shows."""
    low, extent = np.tile(window[:2], 2), np.tile(np.subtract(window[2:], window[:2]), 2)
    boxes = ((people - low) / extent).clip(0, 1)
    scores = 0.9 * (boxes[:, 2:] - boxes[:, :2] > 0.005).all(axis=1, keepdims=True)
    return Outputs(scores.astype(np.float32), boxes.astype(np.float32))


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0.02, 0.9), st.booleans())
def test_two_people_side_by_side_get_one_whole_box_each_wherever_the_seams_lie(x, y, tall, whole):
    wide, windows = tall / 4, covering((1920, 1440), SPEC, "full")
    left, top = x * (1 - 1.8 * wide), y * (1 - tall)
    people = np.array([[at, top, at + wide, top + tall] for at in (left, left + 0.8 * wide)])
    outputs = [as_seen(people, window) for window in (WHOLE, *windows)]
    if not whole and tall < 0.06:  # too small for the whole view
        outputs[0].scores[:] = 0
    found = joined(outputs, windows, 0.5).boxes
    assert len(found) == 2
    assert all(max(iou(box, person) for box in found) > 0.85 for person in people)


def test_a_panoramas_squeezed_whole_view_has_no_vote():
    windows = covering((5120, 960), SPEC, "auto")
    people = np.array([[0.05, 0.3, 0.07, 0.8], [0.2, 0.1, 0.33, 0.9]])  # the second spans a seam
    outputs = [as_seen(people, window) for window in (WHOLE, *windows)]
    outputs[0].scores[:] = 0
    assert joined(outputs, windows, 0.5).scores.tolist() == [0.9, 0.9]


def test_full_detail_finds_the_sample_in_a_corner_of_a_large_frame(detector, pair):
    rgb, ir = (cv2.copyMakeBorder(f, 1440, 0, 1920, 0, cv2.BORDER_REPLICATE) for f in pair)
    alone = detector.detect(*pair).detections
    found = detector.detect(rgb, ir, detail="full").detections
    assert sorted(hit.label for hit in found) == sorted(hit.label for hit in alone)
    for hit in alone:
        moved = np.add(hit.box, [1920, 1440] * 2)
        assert max(iou(moved, each.box) for each in found) > 0.7
        assert max(iou(moved, each.ir_box) for each in found) > 0.7
