"""The losses: the authors' for the decoder, and a one-stage detector's for the dense head."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from icfusion_model.data.batches import Batch, Target
from icfusion_model.network import ICFusion
from icfusion_model.network.boxes import giou, iou
from icfusion_model.network.config import STRIDES
from icfusion_model.network.decoder import Predictions
from icfusion_model.network.queries import Guess, cell_boxes
from icfusion_model.training.denoising import noisy_queries
from icfusion_model.training.matching import Match, one_to_many, one_to_one

DENSE_WEIGHT = 6.0


class _Matched(NamedTuple):
    boxes: Tensor
    truths: Tensor
    quality: Tensor
    """Shaped like the logits: each match's IoU at its class, and zero elsewhere."""
    positive: Tensor
    total: int


def _pair_up(guess: Guess, targets: list[Target], matches: list[Match]) -> _Matched:
    frames = torch.cat([torch.full_like(match.guesses, i) for i, match in enumerate(matches)])
    guesses = torch.cat([match.guesses for match in matches])
    pairs = list(zip(targets, matches, strict=True))
    truths = torch.cat([target.boxes[match.truths] for target, match in pairs])
    classes = torch.cat([target.classes[match.truths] for target, match in pairs])

    boxes = guess.boxes[frames, guesses]
    quality = torch.zeros_like(guess.logits)
    quality[frames, guesses, classes] = iou(boxes.detach(), truths)
    positive = torch.zeros_like(quality, dtype=torch.bool)
    positive[frames, guesses, classes] = True
    return _Matched(boxes, truths, quality, positive, max(len(truths), 1))


def query_losses(
    guess: Guess, targets: list[Target], matches: list[Match] | None = None
) -> dict[str, Tensor]:
    """The weighted varifocal, L1 and GIoU losses of one set of queries, for each true box."""
    matched = _pair_up(guess, targets, matches or one_to_one(guess, targets))
    doubt = 0.75 * guess.logits.detach().sigmoid() ** 2
    weight = torch.where(matched.positive, matched.quality, doubt)
    sums = {
        "vfl": F.binary_cross_entropy_with_logits(
            guess.logits, matched.quality, weight, reduction="sum"
        ),
        "bbox": 5 * (matched.boxes - matched.truths).abs().sum(),
        "giou": 2 * (1 - giou(matched.boxes, matched.truths)).sum(),
    }
    return {name: loss / matched.total for name, loss in sums.items()}


def dense_losses(cells: Guess, grid: Tensor, targets: list[Target]) -> dict[str, Tensor]:
    """Quality focal loss and GIoU, with several cells for each box."""
    matched = _pair_up(cells, targets, one_to_many(cells, grid, targets))
    entropy = F.binary_cross_entropy_with_logits(cells.logits, matched.quality, reduction="none")
    sums = {
        "dense_qfl": (entropy * (cells.logits.sigmoid() - matched.quality) ** 2).sum(),
        "dense_giou": (1 - giou(matched.boxes, matched.truths)).sum(),
    }
    return {name: 2 * DENSE_WEIGHT * loss / matched.total for name, loss in sums.items()}


class Objective(nn.Module):
    """A batch in, its named losses out."""

    def __init__(self, network: ICFusion, half: torch.dtype | None = None) -> None:
        super().__init__()
        self.network = network
        self.half_type = half

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        network, targets = self.network, batch.targets
        config = network.config
        dense = config.query_source == "dense"
        denoising = None if dense else noisy_queries(targets, network.classes, config.queries)
        noisy, noisy_matches = denoising or (None, None)
        with torch.autocast(batch.ir.device.type, self.half_type, self.half_type is not None):
            predictions: Predictions = network(batch.rgb, batch.ir, noisy)

        parts = []
        for layer in predictions.layers:
            real = Guess(*(part[:, -config.queries :] for part in layer))
            parts.append(query_losses(real, targets))
            if noisy is not None:
                restored = Guess(*(part[:, : -config.queries] for part in layer))
                parts.append(query_losses(restored, targets, noisy_matches))
        if dense:
            height, width = batch.ir.shape[1:]
            grid = cell_boxes([(height // s, width // s) for s in STRIDES], batch.ir.device)
            parts.append(dense_losses(predictions.proposals.cells, grid, targets))
        else:
            parts.append(query_losses(predictions.proposals.chosen, targets))

        totals: dict[str, Tensor] = {}
        for part in parts:
            for name, loss in part.items():
                totals[name] = totals.get(name, 0) + loss
        return totals
