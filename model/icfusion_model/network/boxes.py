"""Box arithmetic. A box is centre x, centre y, width, height, unless it is called `corners`."""

import torch
from torch import Tensor

_TINY = 1e-9
_LOGIT_EPSILON = 1e-5
_MOST_LOG_GROWTH = 4
_CENTRE_STEP = 0.25  # of the box's size, for a change of one


def to_corners(boxes: Tensor) -> Tensor:
    centre, half = boxes[..., :2], boxes[..., 2:] * 0.5
    return torch.cat([centre - half, centre + half], dim=-1)


def from_corners(corners: Tensor) -> Tensor:
    low, high = corners[..., :2], corners[..., 2:]
    return torch.cat([(low + high) * 0.5, high - low], dim=-1)


def overlap_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Areas, for boxes that broadcast against each other."""
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = to_corners(a).unbind(-1), to_corners(b).unbind(-1)
    across = (torch.minimum(ax2, bx2) - torch.maximum(ax1, bx1)).relu()
    down = (torch.minimum(ay2, by2) - torch.maximum(ay1, by1)).relu()
    overlap = across * down
    return overlap, a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - overlap


def iou(a: Tensor, b: Tensor) -> Tensor:
    overlap, union = overlap_and_union(a, b)
    return overlap / union.clamp(min=_TINY)


def giou(a: Tensor, b: Tensor) -> Tensor:
    """IoU less the empty share of the box around both, which still has a gradient when apart."""
    overlap, union = overlap_and_union(a, b)
    a, b = to_corners(a), to_corners(b)
    sides = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    hull = (sides[..., 0] * sides[..., 1]).clamp(min=_TINY)
    return overlap / union.clamp(min=_TINY) - (hull - union) / hull


def shift_in_logits(boxes: Tensor, change: Tensor) -> Tensor:
    """RT-DETR's refinement: a step is relative to the frame."""
    boxes = boxes.clamp(0, 1)
    odds = boxes.clamp(min=_LOGIT_EPSILON) / (1 - boxes).clamp(min=_LOGIT_EPSILON)
    return (change + odds.log()).sigmoid()


def shift_by_size(boxes: Tensor, change: Tensor) -> Tensor:
    """A step is relative to the box, so a far person is as easy to place as a near car."""
    centre, size = boxes[..., :2], boxes[..., 2:]
    growth = change[..., 2:].clamp(-_MOST_LOG_GROWTH, _MOST_LOG_GROWTH).exp()
    return torch.cat([centre + _CENTRE_STEP * change[..., :2] * size, size * growth], dim=-1)
