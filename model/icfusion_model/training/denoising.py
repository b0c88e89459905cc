"""Contrastive denoising (DINO): queries made from the true boxes, whose matches are known."""

import torch
import torch.nn.functional as F
from torch import Tensor

from icfusion_model.data.batches import NONE, Boxes
from icfusion_model.network.boxes import from_corners, to_corners
from icfusion_model.network.decoder import NoisyQueries

_POSITIVES = 100
_REDRAWN_LABELS = 0.25


def noisy_queries(objects: Boxes, classes: int, real_queries: int) -> tuple[NoisyQueries, Tensor]:
    """Groups that each hold a near (positive) and then a far (negative) copy of every box.

    Also (batch, noisy queries): the object that each one answers for, or `NONE`.
    """
    most = objects.classes.shape[1]
    groups = max(1, _POSITIVES // most)
    labels = objects.classes.masked_fill(~objects.real, classes).tile(1, 2 * groups)
    boxes = objects.boxes.tile(1, 2 * groups, 1)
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

    owners = torch.where(objects.real, index[:most], NONE)
    owners = F.pad(owners, [0, most], value=NONE).tile(1, groups)
    return NoisyQueries(labels, boxes, visible), owners
