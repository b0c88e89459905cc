"""The paper preset against the outputs of the authors' own code."""

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from scipy.optimize import linear_sum_assignment

from icfusion import Detector
from icfusion.runtime.engine import Outputs
from icfusion.serving.objects import objects_in
from icfusion_export.running import run_graph
from icfusion_model.checkpoint import load_checkpoint
from icfusion_model.data.batches import Boxes
from icfusion_model.network.boxes import from_corners, to_corners
from icfusion_model.training.losses import query_losses
from icfusion_model.training.matching import one_to_one
from tests.support import shared


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-4, rtol=1e-4)


def assert_same_queries(logits, boxes, expected):
    found = np.concatenate([logits, boxes], axis=2)
    wanted = np.concatenate([expected["logits"], expected["boxes"]], axis=2)
    for ours, theirs in zip(found, wanted, strict=True):
        _, order = linear_sum_assignment(np.abs(theirs[:, None] - ours).sum(axis=2))
        assert_close(ours[order], theirs)


@pytest.fixture(scope="module")
def expected():
    return dict(np.load(shared("reference/expected.npz")))


@pytest.fixture(scope="module")
def frames():
    return [
        np.stack([Image.open(shared(f"reference/pair{n}_{sensor}.png")) for n in (0, 1)])
        for sensor in ("rgb", "ir")
    ]


@pytest.fixture(scope="module")
def computed(seeded_checkpoint, frames):
    network = load_checkpoint(seeded_checkpoint, need_labels=False).network
    stages = {"fused": []}
    for name, part in (("rgb", network.rgb), ("ir", network.ir), ("encoded", network.encoder)):
        part.register_forward_hook(lambda _, __, maps, name=name: stages.update({name: maps}))
    for fusion in network.fusions:
        fusion.register_forward_hook(lambda _, __, fused: stages["fused"].append(fused))
    # On one thread PyTorch takes other kernels, whose rounding alone moves encoded_5 by 2e-4.
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    with torch.no_grad():
        answer = network(*map(torch.tensor, frames)).layers[-1]
    torch.set_num_threads(threads)
    return stages, answer


@pytest.mark.parametrize("level", [3, 4, 5])
@pytest.mark.parametrize("stage", ["rgb", "ir", "fused", "encoded"])
def test_every_stage(computed, expected, stage, level):
    assert_close(computed[0][stage][level - 3][:, ::4, 1::5, 2::5], expected[f"{stage}_{level}"])


def test_scores_and_boxes(computed, expected):
    assert_same_queries(*computed[1], expected)


def test_losses(computed, expected):
    boxes, labels = (torch.tensor(expected[f"target_{key}"]) for key in ("boxes", "labels"))
    rows = [expected["target_image"] == image for image in (0, 1)]
    objects = Boxes.padded([(to_corners(boxes[row]).numpy(), labels[row].numpy()) for row in rows])
    losses = query_losses(computed[1], objects, one_to_one([computed[1]], objects)[0])
    for name in ("vfl", "bbox", "giou"):
        assert_close(losses[name], expected[f"loss_{name}"])


@pytest.mark.slow
def test_the_exported_file(expected, frames, paper_file):
    scores, corners = map(torch.tensor, run_graph(onnx.load(paper_file), *frames))
    assert_same_queries(scores.double().logit(), from_corners(corners), expected)


@pytest.mark.slow
def test_the_detector_leaves_the_authors_frames_untouched(expected, paper_file):
    files = [shared(f"reference/pair0_{sensor}.png") for sensor in ("rgb", "ir")]
    found = (
        Detector(paper_file, precision="fp32", device="cpu").detect(*files, threshold=0).detections
    )
    scores, boxes = (torch.tensor(expected[key][0]) for key in ("logits", "boxes"))
    # Repeats score 0 in every model's answer.
    theirs = objects_in(Outputs(scores.sigmoid().numpy(), to_corners(boxes).numpy()), 0)
    assert_close([hit.score for hit in found], theirs.scores)
    assert found[0].box == pytest.approx((theirs.boxes[0] * 640).tolist(), abs=0.1)
