"""Which predictions answer for which true boxes, for a whole batch at once.

The result is each prediction's owner: (batch, predictions), an index of a box or `NONE`.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from icfusion_model.data.batches import NONE, Boxes
from icfusion_model.network.boxes import giou, iou
from icfusion_model.network.queries import Guess, take

# The authors' weights, in the matching cost and in the loss alike.
L1_WEIGHT, GIOU_WEIGHT = 5.0, 2.0

_CLASS_COST, _FOCAL_ALPHA = 2.0, 0.25
_CELLS_PER_OBJECT = 7
_CELL_DISTANCE_COST, _CELL_IOU_COST, _CELL_CLASS_COST = 0.5, 3.0, 0.5
_BOX_SHARE_OF_STEP = 0.1
_FORBIDDEN = 1e6


@torch.no_grad()
def one_to_one(guesses: Sequence[Guess], objects: Boxes, allowed: Tensor | None = None) -> Tensor:
    """The cheapest assignment of one query to each box, for each guess: (guesses, batch, queries).

    `allowed` is (batch, boxes, queries). All costs go to the host together, in a step's one trip.
    """
    allowed = objects.real[..., None] if allowed is None else objects.real[..., None] & allowed
    costs = torch.stack([_query_cost(guess, objects) for guess in guesses])
    # A step that overflowed is skipped later, by its gradient.
    costs = costs.nan_to_num(0, 0, 0).masked_fill(~allowed, _FORBIDDEN)
    on_host = costs.cpu().numpy()
    owners = np.full((*on_host.shape[:2], on_host.shape[3]), NONE)
    for place in np.ndindex(on_host.shape[:2]):
        rows = np.flatnonzero(on_host[place].min(axis=1) < _FORBIDDEN)
        cost = on_host[place][rows]
        boxes, queries = linear_sum_assignment(cost)
        owners[place][queries] = np.where(cost[boxes, queries] < _FORBIDDEN, rows[boxes], NONE)
    return torch.from_numpy(owners).to(costs.device)


@torch.no_grad()
def one_to_many(cells: Guess, grid: Tensor, objects: Boxes) -> Tensor:
    """For each box, the cells near its centre that predict it best. `grid` is (cells, 4)."""
    truth = objects.boxes[:, :, None]
    # Distance counts in cells, plus a little of the box, so that a tall box claims a column.
    steps = (grid[:, :2] - truth[..., :2]) / (grid[:, 2:] + _BOX_SHARE_OF_STEP * truth[..., 2:])
    cost = (
        _CELL_DISTANCE_COST * (steps[..., 0] ** 2 + steps[..., 1] ** 2)
        - _CELL_IOU_COST * (iou(cells.boxes[:, None], truth) + 1e-4).log()
        + _CELL_CLASS_COST * F.softplus(-_own_logits(cells, objects))
    ).masked_fill(~objects.real[..., None], torch.inf)
    claims = cost.topk(_CELLS_PER_OBJECT, dim=2, largest=False)
    cheapest, owners = cost.fill_(torch.inf).scatter_(2, claims.indices, claims.values).min(dim=1)
    return owners.masked_fill(~cheapest.isfinite(), NONE)


def _query_cost(guess: Guess, objects: Boxes) -> Tensor:
    """(batch, boxes, queries)"""
    logits = _own_logits(guess, objects)
    p = logits.sigmoid()
    if_object = _FOCAL_ALPHA * (1 - p) ** 2 * F.softplus(-logits)
    if_background = (1 - _FOCAL_ALPHA) * p**2 * F.softplus(logits)
    found, truth = guess.boxes[:, None], objects.boxes[:, :, None]
    return (
        _CLASS_COST * (if_object - if_background)
        + L1_WEIGHT * (found - truth).abs().sum(dim=3)
        - GIOU_WEIGHT * giou(found, truth)
    )


def _own_logits(guess: Guess, objects: Boxes) -> Tensor:
    """Each prediction's logit for each box's class, (batch, boxes, predictions)."""
    return take(guess.logits.transpose(1, 2), objects.classes.clamp(min=0))
