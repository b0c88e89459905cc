"""Which predictions answer for which true boxes."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from icfusion_model.data.batches import Target
from icfusion_model.network.boxes import giou, iou
from icfusion_model.network.queries import Guess

CELLS_PER_OBJECT = 7


class Match(NamedTuple):
    """For one frame: prediction `guesses[i]` answers for true box `truths[i]`."""

    guesses: Tensor
    truths: Tensor


@torch.no_grad()
def one_to_one(guess: Guess, targets: list[Target]) -> list[Match]:
    """The cheapest assignment of one query to each box."""
    matches = []
    for logits, boxes, target in zip(guess.logits, guess.boxes, targets, strict=True):
        logits = logits[:, target.classes]
        p = logits.sigmoid()
        focal = 0.25 * (1 - p) ** 2 * F.softplus(-logits) - 0.75 * p**2 * F.softplus(logits)
        distance = (boxes[:, None] - target.boxes).abs().sum(dim=2)
        cost = 2 * focal + 5 * distance - 2 * giou(boxes[:, None], target.boxes)
        # A step that overflowed is skipped later, by its gradient.
        pairs = linear_sum_assignment(cost.nan_to_num(1e6, 1e6, -1e6).cpu())
        matches.append(Match(*(torch.as_tensor(side, device=boxes.device) for side in pairs)))
    return matches


@torch.no_grad()
def one_to_many(cells: Guess, grid: Tensor, targets: list[Target]) -> list[Match]:
    """For each box, the cells near its centre that already predict it best."""
    matches = []
    for logits, boxes, target in zip(cells.logits, cells.boxes, targets, strict=True):
        if not len(target.boxes):
            matches.append(Match(target.classes, target.classes))
            continue
        truth = target.boxes[:, None]
        # Distance counts in cells, plus a little of the box, so that a tall box claims a column.
        steps = (grid[:, :2] - truth[..., :2]) / (grid[:, 2:] + 0.1 * truth[..., 2:])
        cost = (
            0.5 * steps.square().sum(dim=2)
            - 3 * (iou(boxes, truth) + 1e-4).log()
            + 0.5 * F.softplus(-logits.T[target.classes])
        )
        claims = cost.topk(CELLS_PER_OBJECT, dim=1, largest=False)
        claimed = torch.full_like(cost, torch.inf).scatter(1, claims.indices, claims.values)
        cheapest, owner = claimed.min(dim=0)
        chosen = cheapest.isfinite().nonzero()[:, 0]
        matches.append(Match(chosen, owner[chosen]))
    return matches
