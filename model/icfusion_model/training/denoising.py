"""Contrastive denoising (DINO): queries made from the true boxes, whose matches are known."""

import torch
from torch.nn.utils.rnn import pad_sequence

from icfusion_model.data.batches import Target
from icfusion_model.network.boxes import from_corners, to_corners
from icfusion_model.network.decoder import NoisyQueries
from icfusion_model.training.matching import Match

_POSITIVES = 100
_REDRAWN_LABELS = 0.25


def noisy_queries(
    targets: list[Target], classes: int, real_queries: int
) -> tuple[NoisyQueries, list[Match]] | None:
    """Groups that each hold a near (positive) and then a far (negative) copy of every box."""
    most = max(len(target.boxes) for target in targets)
    if most == 0:
        return None
    groups = max(1, _POSITIVES // most)
    labels = pad_sequence([target.classes for target in targets], True, classes).tile(1, 2 * groups)
    boxes = pad_sequence([target.boxes for target in targets], True).tile(1, 2 * groups, 1)
    device, count = boxes.device, boxes.shape[1]

    redraw = (torch.rand(labels.shape, device=device) < _REDRAWN_LABELS) & (labels != classes)
    labels = torch.where(redraw, torch.randint_like(labels, classes), labels)

    negative = (torch.arange(count, device=device) // most % 2)[:, None]
    direction = torch.randint_like(boxes, 2) * 2 - 1
    moves = direction * (torch.rand_like(boxes) + negative) * boxes[..., 2:].tile(2) / 2
    boxes = from_corners((to_corners(boxes) + moves).clamp(0, 1)).clamp(1e-5, 1 - 1e-5)

    index = torch.arange(count + real_queries, device=device)
    group = (index // (2 * most)).clamp(max=groups)
    visible = (group[:, None] == group) | (index >= count)

    starts = torch.arange(groups, device=device)[:, None] * 2 * most
    truths = [torch.arange(len(target.boxes), device=device) for target in targets]
    matches = [Match((starts + truth).flatten(), truth.tile(groups)) for truth in truths]
    return NoisyQueries(labels, boxes, visible), matches
