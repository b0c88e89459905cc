"""Where the decoder's queries come from, and how a decoder layer improves on them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from icfusion_model.network.boxes import overlap_and_union, shift_by_size, shift_in_logits
from icfusion_model.network.config import STRIDES, NetworkConfig
from icfusion_model.network.layers import ConvNorm, Mlp, start_at, to_tokens

PRIOR_LOGIT = -math.log(99)  # p = 0.01


class Guess(NamedTuple):
    logits: Tensor
    """(batch, n, classes)"""
    boxes: Tensor
    """(batch, n, 4), as fractions of the frame"""


class Proposals(NamedTuple):
    content: Tensor
    """(batch, queries, width)"""
    chosen: Guess
    cells: Guess
    """What every cell of the maps predicts; the chosen ones are among them."""
    silent: Tensor | None = None
    """(batch, queries): those that only fill a place, and answer for no object"""


def cell_boxes(shapes: Iterable[Sequence[int]], device: torch.device) -> Tensor:
    """The box of every cell of maps with these heights and widths, (cells, 4)."""
    boxes = []
    for height, width in shapes:
        cell = torch.arange(height * width, device=device)
        x, y = (cell % width + 0.5) / width, (cell // width + 0.5) / height
        sides = torch.full_like(x, 1 / width), torch.full_like(y, 1 / height)
        boxes.append(torch.stack([x, y, *sides], dim=1))
    return torch.cat(boxes)


def take(rows: Tensor, index: Tensor) -> Tensor:
    """Pick `index` (batch, k) from `rows` (batch, n, channels)."""
    return rows.gather(1, index[..., None].expand(-1, -1, rows.shape[2]))


def box_head(width: int) -> Mlp:
    head = Mlp(width, width, width, 4)
    start_at(head.layers[-1])
    return head


def score_head(width: int, classes: int) -> nn.Linear:
    head = nn.Linear(width, classes)
    nn.init.constant_(head.bias, PRIOR_LOGIT)
    return head


class TokenQueries(nn.Module):
    """RT-DETR's way: the best-scoring encoder tokens, with boxes regressed from fixed anchors."""

    FINEST_ANCHOR = 0.05  # of the frame, and twice as much at each coarser level
    ANCHOR_MARGIN = 0.01  # of the frame: a token nearer to its edge is left out
    LEFT_OUT_LOGIT = 100.0

    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__()
        self.count = config.queries
        self.embed = nn.Linear(config.width, config.width)
        self.norm = nn.LayerNorm(config.width)
        self.score_head = score_head(config.width, classes)
        self.box_head = box_head(config.width)
        self.position = Mlp(4, 2 * config.width, config.width)

    def forward(self, maps: list[Tensor]) -> Proposals:
        grids = [cell_boxes([x.shape[2:]], x.device) for x in maps]
        anchors = torch.cat(
            [
                F.pad(grid[:, :2], [0, 2], value=self.FINEST_ANCHOR * 2**level)
                for level, grid in enumerate(grids)
            ]
        )
        valid = (anchors > self.ANCHOR_MARGIN) & (anchors < 1 - self.ANCHOR_MARGIN)
        valid = valid.all(dim=1, keepdim=True)
        # The authors use infinity. This saturates the sigmoid too, and compilers can handle it.
        anchor_logits = torch.where(valid, anchors.logit(), self.LEFT_OUT_LOGIT)

        tokens = self.norm(self.embed(torch.cat([to_tokens(x) for x in maps], dim=1) * valid))
        logits = self.score_head(tokens).float()
        best = logits.amax(dim=2).topk(self.count).indices
        content = take(tokens, best)
        boxes = (self.box_head(content).float() + anchor_logits[best]).sigmoid()
        chosen = Guess(take(logits, best), boxes)
        return Proposals(content.detach(), chosen, Guess(logits, anchors[None]))

    def encode(self, boxes: Tensor, maps: list[Tensor]) -> Tensor:
        code: Tensor = self.position(boxes)
        return code

    def refine(self, previous: Guess, change: Guess) -> Guess:
        return Guess(change.logits, shift_in_logits(previous.boxes, change.boxes))


class DenseQueries(nn.Module):
    """The distinct boxes of a one-stage head, as in DDQ-DETR; the decoder only corrects them.

    A dense head gets several positives for each object, so on little data it learns much faster
    than a decoder. Nothing here is relative to the frame, so crops of any shape can train it.
    """

    CANDIDATES_PER_QUERY = 4
    SAME_OBJECT_IOU = 0.6
    PEAK_BONUS = 2.0  # in logits: the most by which a peak is preferred to its neighbours
    DISTINCT_BONUS = 100  # in logits: every distinct box comes before every repeat
    ANCHOR_CELLS = 4  # the side of the box that each cell starts from
    DECODER_STEP = 0.25  # of the dense head's step
    SILENCE = 20.0  # in logits: more than the decoder can add back
    OCTAVES = 6
    SHORTEST_WAVELENGTH, UNIT_SIZE = 16, 32  # in pixels, for the codes of places and sizes

    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__()
        width = config.width
        self.count = config.queries
        self.silent_repeats = config.silent_repeats
        self.towers = nn.ModuleList(ConvNorm(width, width, 1, 1, nn.SiLU) for _ in STRIDES)
        self.score_head = score_head(width, classes)
        self.box_head = nn.Linear(width, 4)
        start_at(self.box_head)
        self.embed = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.position = Mlp(4 * self.OCTAVES + 2, width, width)

    def forward(self, maps: list[Tensor]) -> Proposals:
        towers = zip(self.towers, maps, strict=True)
        tokens = torch.cat([to_tokens(tower(x)) for tower, x in towers], dim=1).float()
        with torch.autocast(tokens.device.type, enabled=False):
            logits, change = self.score_head(tokens), self.box_head(tokens)
        grid = cell_boxes([x.shape[2:] for x in maps], tokens.device)
        anchors = torch.cat([grid[:, :2], self.ANCHOR_CELLS * grid[:, 2:]], dim=1)
        cells = Guess(logits, shift_by_size(anchors, change))

        best, repeats = self._distinct(logits.detach().amax(dim=2), cells.boxes.detach(), maps)
        chosen = Guess(take(cells.logits, best), take(cells.boxes, best))
        content = self.norm(self.embed(take(tokens, best)))
        if not self.silent_repeats:
            return Proposals(content, chosen, cells)
        chosen = chosen._replace(logits=chosen.logits - self.SILENCE * repeats[..., None])
        return Proposals(content, chosen, cells, repeats > 0)

    def _distinct(
        self, strength: Tensor, boxes: Tensor, maps: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The strongest cells that no stronger cell's box repeats, as (batch, queries) indices.

        Most candidates lie on a near object, so too few may be distinct. Repeats then fill the
        other places, and the second tensor is 1 at those.
        """
        levels = strength.split([x.shape[2] * x.shape[3] for x in maps], dim=1)
        around = [
            F.max_pool2d(level.unflatten(1, (1, *x.shape[2:])), 3, 1, 1).flatten(1)
            for level, x in zip(levels, maps, strict=True)
        ]
        # Peaks go first, so that a crowd fits. Their neighbours may still be other far people.
        shortfall = (torch.cat(around, dim=1) - strength).clamp(max=self.PEAK_BONUS)
        count = min(self.count * self.CANDIDATES_PER_QUERY, strength.shape[1])
        candidates = (strength - shortfall).topk(count).indices
        strength, boxes = strength.gather(1, candidates), take(boxes, candidates)

        overlap, union = overlap_and_union(boxes[:, :, None], boxes[:, None])
        rank = torch.arange(count, device=boxes.device)
        repeats = (overlap > self.SAME_OBJECT_IOU * union).float() * (rank[:, None] < rank).float()
        # Cluster-NMS: three rounds all but equal greedy NMS, with fixed shapes.
        kept = 1 - repeats.amax(dim=1)
        for _ in range(2):
            kept = 1 - (repeats * kept[:, :, None]).amax(dim=1)
        best = (strength + self.DISTINCT_BONUS * kept).topk(self.count).indices
        return candidates.gather(1, best), 1 - kept.gather(1, best)

    def encode(self, boxes: Tensor, maps: list[Tensor]) -> Tensor:
        """(batch, n, 4) to position codes, (batch, n, width)."""
        height, width = maps[0].shape[2:]
        across, down = (
            boxes[..., 0::2] * (width * STRIDES[0]),
            boxes[..., 1::2] * (height * STRIDES[0]),
        )
        wavelengths = self.SHORTEST_WAVELENGTH * 2.0 ** torch.arange(
            self.OCTAVES, device=boxes.device
        )
        turns = 2 * math.pi / wavelengths
        angles = torch.cat([across[..., :1] * turns, down[..., :1] * turns], dim=2)
        sizes = (torch.cat([across[..., 1:], down[..., 1:]], dim=2) / self.UNIT_SIZE + 1e-3).log()
        code: Tensor = self.position(torch.cat([angles.sin(), angles.cos(), sizes], dim=2))
        return code

    def refine(self, previous: Guess, change: Guess) -> Guess:
        logits = previous.logits + change.logits - PRIOR_LOGIT
        return Guess(logits, shift_by_size(previous.boxes, self.DECODER_STEP * change.boxes))
