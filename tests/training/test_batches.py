from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from icfusion.frames import InputSpec
from icfusion_model.data.augment import Augmentation
from icfusion_model.data.batches import Batches
from icfusion_model.data.cache import FrameCache
from icfusion_model.data.dataset import Dataset, Example, pooled
from icfusion_model.data.sets import TrainingSet
from icfusion_model.data.views import View, cut
from icfusion_model.metrics import Found, loss_interval, score
from icfusion_model.network.boxes import to_corners

SPEC = InputSpec(width=256, height=192)
CORNERS = np.array([[0.25, 0.5, 0.5, 0.75]], np.float32)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """One bright block on black; thermal has 16 bits."""
    folder, block = tmp_path_factory.mktemp("block"), np.zeros((240, 320), np.uint8)
    block[120:180, 80:160] = 255
    Image.fromarray(block).save(folder / "rgb.png")
    Image.fromarray(block.astype(np.uint16) + 7000).save(folder / "ir.png")
    example = Example(
        "block", folder / "rgb.png", folder / "ir.png", (320, 240), CORNERS, np.array([0])
    )
    return Dataset(("block", "unseen"), [example] * 3)


def batches(sets, chances, size, count, seed=0):
    sets = [each if isinstance(each, TrainingSet) else TrainingSet(each) for each in sets]
    frames = FrameCache([each.dataset for each in sets], SPEC)
    return Batches(sets, frames, chances, (size,), count, seed)


def changed(dataset, **changes):
    return replace(dataset, examples=[replace(e, **changes) for e in dataset.examples])


@pytest.mark.parametrize("layout", ["mosaic", "zoom-and-crop"])
@given(seed=st.integers(0, 10_000))
def test_boxes_stay_on_their_objects_in_both_frames(dataset, layout, seed):
    batch = batches([dataset], Augmentation(layout=layout, close_up=0.2), (256, 192), 2, seed)[3]
    assert (batch.rgb[..., 0].int() - batch.ir).abs().max() <= 1
    corners = (to_corners(batch.objects.boxes) * torch.tensor([256, 192] * 2)).round().int()
    for frame, boxes, real in zip(batch.ir, corners, batch.objects.real, strict=True):
        for x1, y1, x2, y2 in boxes[real]:
            assert (frame[y1:y2, x1:x2] > 127).float().mean() > 0.75


@given(st.floats(-14, 14), st.booleans())
def test_a_tilted_view_keeps_its_box_on_the_object(degrees, mirrored):
    rows, columns = np.mgrid[:240, :320] + 0.5
    frame = np.uint8(255) * (np.hypot((columns - 120) / 40, (rows - 150) / 30) < 1)
    view = cut(
        View(frame, frame, CORNERS, np.array([0]), np.array([False])),
        np.array([0.1, 0.3, 0.8, 1]),
        (200, 300),
        mirrored,
        degrees,
    )
    x, y, width, height = cv2.boundingRect((view.ir > 127).astype(np.uint8))
    assert view.corners[0] * [200, 300, 200, 300] == pytest.approx(
        [x, y, x + width, y + height], abs=2
    )


def test_sensors_drop_out_one_at_a_time_and_batches_repeat_exactly(dataset):
    chances = Augmentation(
        other_camera=1,
        black_hot=0.3,
        misaligned=0.3,
        narrow_ir=0.3,
        without_rgb=0.3,
        without_ir=0.3,
    )
    first, again = (batches([dataset], chances, (128, 128), 60)[5] for _ in range(2))
    assert torch.equal(first.rgb, again.rgb) and torch.equal(first.ir, again.ir)
    no_rgb, no_ir = (frames.flatten(1).amax(dim=1) == 0 for frames in first[:2])
    assert 9 < no_rgb.sum() < 28 and 9 < no_ir.sum() < 28 and not (no_rgb & no_ir).any()


def test_each_set_has_its_share_its_scales_and_its_sensor(dataset):
    thermal = TrainingSet(changed(dataset, rgb=None), share=1, scales=(0.5, 0.5))
    photos = TrainingSet(changed(dataset, ir=None, classes=np.array([1])), share=5, scales=(1, 1))
    chances = Augmentation(mosaic=0, squeezes=(1, 1), without_rgb=0.5, without_ir=0.5)
    batch = batches([thermal, photos], chances, (256, 192), 60)[0]
    is_photo, widths = batch.objects.classes[:, 0] == 1, batch.objects.boxes[:, 0, 2]
    assert is_photo.sum() == 50
    assert torch.equal(batch.rgb.flatten(1).amax(dim=1) > 0, is_photo)
    assert torch.equal(batch.ir.flatten(1).amax(dim=1) > 0, ~is_photo)
    torch.testing.assert_close(widths, torch.where(is_photo, 0.25, 0.125))


def test_an_unlabelled_class_is_ignored_all_over_its_tile_and_in_scores(dataset):
    partial = replace(dataset, labels=("block",)).in_terms_of(("unseen", "block"))
    batch = batches([partial], Augmentation(tilted=1), (256, 192), 4)[0]
    areas = batch.ignored.boxes[..., 2:].prod(dim=2) * (batch.ignored.classes == 0)
    torch.testing.assert_close(areas.sum(dim=1), torch.ones(4))

    labelled = changed(partial, classes=np.array([0]), unlabelled=frozenset())
    found = Found(CORNERS, np.array([0]), np.array([0.9]))
    assert score(pooled([partial, labelled]), [found] * 6).summary("unseen")["mAP"] == 100


def test_a_loaders_processes_give_the_same_batches_and_share_their_frames(dataset):
    made = batches([dataset], Augmentation(), (128, 128), 3)
    first, _ = made.loader(range(2), workers=1)
    made.frames.examples[:] = changed(dataset, rgb=b"gone", ir=b"gone").examples
    assert torch.equal(first.ir, made[0].ir) and first.ir.any()


def test_scores_have_their_textbook_values(dataset):
    def found(corners, confidence):
        return Found(corners, np.zeros(len(corners), int), np.full(len(corners), confidence))

    right, nothing = found(CORNERS, 0.8), found(CORNERS[:0], 0)
    assert score(dataset, [right] * 3).summary() == {"mAP": 100, "mAP50": 100, "mAP75": 100}
    assert score(dataset, [nothing] * 3).summary()["mAP50"] == 0
    loose = score(dataset, [found(CORNERS + np.array([0, 0, 0.15, 0]), 0.8)] * 3)  # IoU 0.625
    assert loose.summary("block") == {"mAP": 30, "mAP50": 100, "mAP75": 0}
    assert loose.labels == ("block",)
    assert loss_interval(dataset, [right] * 3, [nothing] * 3, rounds=5) == (100, 100)
