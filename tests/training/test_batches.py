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
from icfusion_model.data.dataset import Dataset, Example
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


@pytest.mark.parametrize("layout", ["mosaic", "zoom-and-crop"])
@given(seed=st.integers(0, 10_000))
def test_boxes_stay_on_their_objects_in_both_frames(dataset, layout, seed):
    batch = Batches(dataset, SPEC, Augmentation(layout=layout), ((256, 192),), 2, seed)[3]
    assert (batch.rgb[..., 0].int() - batch.ir).abs().max() <= 1
    for frame, target in zip(batch.ir, batch.targets, strict=True):
        for x1, y1, x2, y2 in (
            (to_corners(target.boxes) * torch.tensor([256, 192] * 2)).round().int()
        ):
            assert (frame[y1:y2, x1:x2] > 127).float().mean() > 0.75


@given(st.floats(-14, 14), st.booleans())
def test_a_tilted_view_keeps_its_box_on_the_object(degrees, mirrored):
    rows, columns = np.mgrid[:240, :320] + 0.5
    frame = np.uint8(255) * (np.hypot((columns - 120) / 40, (rows - 150) / 30) < 1)
    view = cut(
        View(frame, frame, CORNERS, np.array([0])),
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
    first, again = (Batches(dataset, SPEC, chances, ((128, 128),), 60, 0)[5] for _ in range(2))
    assert torch.equal(first.rgb, again.rgb) and torch.equal(first.ir, again.ir)
    no_rgb, no_ir = (frames.flatten(1).amax(dim=1) == 0 for frames in first[:2])
    assert 9 < no_rgb.sum() < 28 and 9 < no_ir.sum() < 28 and not (no_rgb & no_ir).any()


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
