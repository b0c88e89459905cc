import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

from icfusion.runtime.probe import deviation
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.data.batches import NONE, Batch, Boxes
from icfusion_model.network import PRESETS, ICFusion
from icfusion_model.network.boxes import iou
from icfusion_model.network.deformable import DeformableAttention
from icfusion_model.network.depthwise import Depthwise
from icfusion_model.network.queries import DenseQueries
from icfusion_model.probing import run_on_cpu
from icfusion_model.rewrites import GatheringAttention, for_inference
from icfusion_model.serving import Served
from icfusion_model.training.denoising import noisy_queries
from icfusion_model.training.losses import Objective
from tests.model.networks import random_network

TWO_BOXES = np.array([[0.25, 0.25, 0.35, 0.55], [0.55, 0.5, 0.85, 0.7]]), np.array([0, 2])
NO_BOXES = np.zeros((0, 4)), np.zeros(0, np.int64)
SOME, NOTHING = Boxes.padded([TWO_BOXES, NO_BOXES]), Boxes.padded([NO_BOXES, NO_BOXES])


def noise(batch, height, width):
    rgb = np.random.default_rng(0).integers(256, size=(batch, height, width, 3), dtype=np.uint8)
    return rgb, rgb[..., 0].copy()


def test_the_paper_preset_has_the_authors_parameter_count():
    counted = [
        weight.numel()
        for name, weight in ICFusion(PRESETS["paper"], 3).named_parameters()
        if not (name.startswith("ir.") and ".norm." in name)
    ]
    assert sum(counted) == 56_064_689


def test_the_starter_stays_within_15_gmacs():
    starter = load_checkpoint(STARTER_CHECKPOINT)
    spec = starter.description.input
    with FlopCounterMode(display=False) as counter:
        starter.network(*map(torch.tensor, noise(1, spec.height, spec.width)))
    assert 1 < counter.get_total_flops() / 2e9 <= 15


@pytest.mark.parametrize("preset", PRESETS)
def test_rewrites_change_nothing(preset):
    network = (
        random_network(preset) if preset == "paper" else load_checkpoint(STARTER_CHECKPOINT).network
    )
    frames = noise(2, 160, 224)
    rewritten = run_on_cpu(for_inference(network), *frames)
    assert deviation(rewritten, run_on_cpu(Served(network), *frames)) < 1e-4


@given(st.integers(0, 1000), st.floats(0.01, 3))
def test_gathering_equals_grid_sampling_inside_and_outside_the_frame(seed, reach):
    torch.manual_seed(seed)
    attention = DeformableAttention(32, 4)
    torch.nn.init.normal_(attention.offsets.weight)
    torch.nn.init.normal_(attention.weights.weight)
    maps = [torch.randn(2, 32, 16 // step, 24 // step) for step in (1, 2, 4)]
    inputs = torch.randn(2, 9, 32), torch.rand(2, 9, 4) * torch.tensor([1, 1, reach, reach]), maps
    torch.testing.assert_close(
        GatheringAttention(attention)(*inputs), attention(*inputs), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize(("kernel", "dilation"), [(3, 1), (5, 1), (5, 2)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 1e-2)])
def test_depthwise_gradients_match_fp32(kernel, dilation, dtype, tolerance):
    torch.manual_seed(0)
    layer = Depthwise(64, kernel, dilation)
    x, slope = torch.randn(3, 64, 9, 12, requires_grad=True), torch.randn(3, 64, 9, 12)
    plain = F.conv2d(x, layer.weight, None, 1, layer.padding, dilation, 64)
    ours = layer(x.to(dtype, memory_format=torch.channels_last)).float()
    found, right = (torch.autograd.grad(y, (x, layer.weight), slope) for y in (ours, plain))
    for a, b in zip(found, right, strict=True):
        assert (a - b).norm() < tolerance * b.norm()


@pytest.mark.parametrize("preset", PRESETS)
def test_every_weight_gets_a_gradient_and_empty_frames_train(preset):
    network = random_network(preset).train()
    frames = list(map(torch.tensor, noise(2, 160, 160)))
    for objects in (NOTHING, SOME):  # several processes need a gradient for all, at every step
        network.zero_grad()
        total = sum(Objective(network)(Batch(*frames, objects, NOTHING)).values())
        total.backward()
        assert total > 0
        for name, weight in network.named_parameters():
            assert weight.grad is not None and weight.grad.isfinite().all(), name


def test_repeats_that_fill_the_queries_are_silent():
    queries = DenseQueries(PRESETS["starter"], 1).eval()
    torch.nn.init.constant_(queries.score_head.bias, 3)
    queries.box_head.bias.data[2:] = 4  # every cell boxes far more than the whole frame
    with torch.no_grad():
        proposals = queries([torch.randn(1, 96, side, side) for side in (16, 8, 4)])
    heard = proposals.chosen.logits[0, :, 0].sigmoid() > 1e-4
    assert heard.sum() == 3 and torch.equal(heard, ~proposals.silent[0])  # one for each level


def test_denoising_groups_hide_from_each_other_and_from_the_real_queries():
    torch.manual_seed(0)
    noisy, owners = noisy_queries(SOME, classes=3, real_queries=5)
    [positives] = (owners[0] != NONE).nonzero().T
    assert noisy.boxes.shape == (2, 200, 4) and len(positives) == 100 and (owners[1] == NONE).all()
    assert not noisy.visible[200:, :200].any() and noisy.visible[:, 200:].all()
    assert torch.equal(noisy.visible[:200, :200], torch.block_diag(*[torch.ones(4, 4)] * 50).bool())
    assert (noisy.labels[1] == 3).all()
    truths = SOME.boxes[0, owners[0, positives]]
    near, far = (iou(noisy.boxes[0, positives + skip], truths).mean() for skip in (0, 2))
    assert near > far + 0.2


def test_noisy_queries_do_not_leak_into_the_real_ones():
    network, frames = random_network("paper"), list(map(torch.tensor, noise(1, 160, 160)))
    noisy, _ = noisy_queries(Boxes.padded([TWO_BOXES]), classes=3, real_queries=300)
    with torch.no_grad():
        plain, helped = (network(*frames, extra).layers[-1].logits for extra in (None, noisy))
    torch.testing.assert_close(helped[:, -300:], plain, atol=1e-4, rtol=1e-4)
