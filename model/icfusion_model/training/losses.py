"""The losses: the authors' for the decoder, and a one-stage detector's for the dense head."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from icfusion_model.data.batches import NONE, Batch, Boxes
from icfusion_model.network import ICFusion
from icfusion_model.network.boxes import giou, iou
from icfusion_model.network.config import STRIDES
from icfusion_model.network.decoder import NoisyQueries, Predictions
from icfusion_model.network.queries import Guess, cell_boxes, take
from icfusion_model.training.denoising import noisy_queries
from icfusion_model.training.matching import GIOU_WEIGHT, L1_WEIGHT, one_to_many, one_to_one

_DENSE_WEIGHT = 12.0
_VARIFOCAL_ALPHA = 0.75
_REPEAT_IOU = 0.4


class _Matched(NamedTuple):
    truths: Tensor
    """(batch, predictions, 4)"""
    owned: Tensor
    """(batch, predictions): whether it answers for a box"""
    positive: Tensor
    """Shaped like the logits: true at that box's class."""
    quality: Tensor
    """Likewise, with the IoU there and zero elsewhere."""

    def mean(self, losses: Tensor) -> Tensor:
        return losses.sum() / self.owned.sum().clamp(min=1)


def _pair_up(guess: Guess, objects: Boxes, owners: Tensor) -> _Matched:
    owned, index = owners != NONE, owners.clamp(min=0)
    truths = take(objects.boxes, index)
    positive = _one_hot(objects.classes.gather(1, index), guess) & owned[..., None]
    quality = positive * iou(guess.boxes.detach(), truths)[..., None]
    return _Matched(truths, owned, positive, quality)


def _one_hot(classes: Tensor, guess: Guess) -> Tensor:
    return classes[..., None] == torch.arange(guess.logits.shape[2], device=classes.device)


def _by_class(related: Tensor, boxes: Boxes, guess: Guess) -> Tensor:
    """From (batch, predictions, boxes) to the logits' shape: is any box of that class related?"""
    return related.float() @ _one_hot(boxes.classes, guess).float() > 0


def _is_ignored(guess: Guess, places: Tensor, ignored: Boxes) -> Tensor:
    """Shaped like the logits: true where an ignored region of that class holds the place."""
    offsets = (places[:, :, None, :2] - ignored.boxes[:, None, :, :2]).abs()
    inside = offsets <= ignored.boxes[:, None, :, 2:] / 2
    return _by_class(inside[..., 0] & inside[..., 1], ignored, guess)


def query_losses(
    guess: Guess, objects: Boxes, owners: Tensor, ignored: Boxes | None = None
) -> dict[str, Tensor]:
    """The weighted varifocal, L1 and GIoU losses of one set of queries, for each matched box."""
    matched, boxes = _pair_up(guess, objects, owners), guess.boxes.detach()
    negative_weight = _VARIFOCAL_ALPHA * guess.logits.detach().sigmoid() ** 2
    if ignored is not None:
        # A second box on a known object is wrong, even in a crowd.
        repeats = iou(boxes[:, :, None], objects.boxes[:, None]) > _REPEAT_IOU
        negative_weight *= _by_class(repeats, objects, guess) | ~_is_ignored(guess, boxes, ignored)
    weight = torch.where(matched.positive, matched.quality, negative_weight)
    losses = {
        "vfl": F.binary_cross_entropy_with_logits(
            guess.logits, matched.quality, weight, reduction="none"
        ),
        "bbox": L1_WEIGHT * matched.owned * (guess.boxes - matched.truths).abs().sum(dim=2),
        "giou": GIOU_WEIGHT * matched.owned * (1 - giou(guess.boxes, matched.truths)),
    }
    return {name: matched.mean(loss) for name, loss in losses.items()}


def dense_losses(cells: Guess, grid: Tensor, objects: Boxes, ignored: Boxes) -> dict[str, Tensor]:
    """Quality focal loss and GIoU, with several cells for each box."""
    matched = _pair_up(cells, objects, one_to_many(cells, grid, objects))
    counted = matched.positive | ~_is_ignored(cells, grid[None], ignored)
    entropy = F.binary_cross_entropy_with_logits(cells.logits, matched.quality, reduction="none")
    losses = {
        "dense_qfl": counted * entropy * (cells.logits.sigmoid() - matched.quality) ** 2,
        "dense_giou": matched.owned * (1 - giou(cells.boxes, matched.truths)),
    }
    return {name: _DENSE_WEIGHT * matched.mean(loss) for name, loss in losses.items()}


class Objective(nn.Module):
    """A batch in, its named losses out."""

    def __init__(self, network: ICFusion, half: torch.dtype | None = None) -> None:
        super().__init__()
        self.network = network
        self.half_type = half

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        dense = self.network.config.query_source == "dense"
        totals: dict[str, Tensor] = {}
        for part in self._from_dense_head(batch) if dense else self._from_tokens(batch):
            for name, loss in part.items():
                totals[name] = totals.get(name, 0) + loss
        return totals

    def _from_dense_head(self, batch: Batch) -> list[dict[str, Tensor]]:
        layers, proposals = self._predict(batch)
        height, width = batch.ir.shape[1:]
        grid = cell_boxes([(height // s, width // s) for s in STRIDES], batch.ir.device)
        # This decoder only corrects boxes. An object that none touches is the dense head's to find.
        allowed = iou(proposals.chosen.boxes.detach()[:, None], batch.objects.boxes[:, :, None]) > 0
        if proposals.silent is not None:
            allowed &= ~proposals.silent[:, None]
        dense = dense_losses(proposals.cells, grid, batch.objects, batch.ignored)
        return [*_matched_losses(layers, batch, allowed), dense]

    def _from_tokens(self, batch: Batch) -> list[dict[str, Tensor]]:
        count = self.network.config.queries
        noisy, owners = noisy_queries(batch.objects, self.network.classes, count)
        layers, proposals = self._predict(batch, noisy)
        real = [Guess(*(part[:, -count:] for part in layer)) for layer in layers]
        restored = [Guess(*(part[:, :-count] for part in layer)) for layer in layers]
        return _matched_losses([*real, proposals.chosen], batch) + [
            query_losses(guess, batch.objects, owners, batch.ignored) for guess in restored
        ]

    def _predict(self, batch: Batch, noisy: NoisyQueries | None = None) -> Predictions:
        with torch.autocast(batch.ir.device.type, self.half_type, self.half_type is not None):
            predictions: Predictions = self.network(batch.rgb, batch.ir, noisy)
        return predictions


def _matched_losses(
    guesses: list[Guess], batch: Batch, allowed: Tensor | None = None
) -> list[dict[str, Tensor]]:
    return [
        query_losses(guess, batch.objects, owners, batch.ignored)
        for guess, owners in zip(guesses, one_to_one(guesses, batch.objects, allowed), strict=True)
    ]
