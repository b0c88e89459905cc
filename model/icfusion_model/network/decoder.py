"""The decoder: layers that each correct the boxes and scores of the one before."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from icfusion_model.network.config import STRIDES, NetworkConfig
from icfusion_model.network.deformable import DeformableAttention
from icfusion_model.network.layers import ConvNorm, Mlp, SelfAttention
from icfusion_model.network.queries import (
    DenseQueries,
    Guess,
    Proposals,
    TokenQueries,
    box_head,
    score_head,
)


class NoisyQueries(NamedTuple):
    """Disturbed copies of the true boxes, which the decoder learns to restore or reject."""

    labels: Tensor
    """(batch, n); the class count marks padding"""
    boxes: Tensor
    """(batch, n, 4)"""
    visible: Tensor
    """Square: which query may attend to which, with the real queries after the noisy ones."""


class Predictions(NamedTuple):
    layers: list[Guess]
    """One for each layer, noisy queries first. The last layer's is the answer."""
    proposals: Proposals


class DecoderLayer(nn.Module):
    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__()
        width = config.width
        self.attention = SelfAttention(width, config.heads)
        self.attention_norm = nn.LayerNorm(width)
        self.sampling = DeformableAttention(width, config.heads)
        self.sampling_norm = nn.LayerNorm(width)
        self.feed_forward = Mlp(width, config.feed_forward, width)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.score_head = score_head(width, classes)
        self.box_head = box_head(width)

    def forward(
        self, x: Tensor, position: Tensor, boxes: Tensor, maps: list[Tensor], visible: Tensor | None
    ) -> tuple[Tensor, Guess]:
        """`x` and `position` are (batch, n, width). The guess is a change to `boxes`."""
        x = self.attention_norm(x + self.attention(x, position, visible))
        x = self.sampling_norm(x + self.sampling(x + position, boxes, maps))
        x = self.feed_forward_norm(x + self.feed_forward(x))
        return x, Guess(self.score_head(x).float(), self.box_head(x).float())


class Decoder(nn.Module):
    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__()
        width = config.width
        self.projections = nn.ModuleList(ConvNorm(width, width) for _ in STRIDES)
        self.layers = nn.ModuleList(
            DecoderLayer(config, classes) for _ in range(config.decoder_layers)
        )
        self.queries: TokenQueries | DenseQueries
        if config.query_source == "dense":
            self.queries = DenseQueries(config, classes)
        else:
            self.queries = TokenQueries(config, classes)
            self.label_embedding = nn.Embedding(classes + 1, width, padding_idx=classes)

    def forward(self, encoded: list[Tensor], noisy: NoisyQueries | None = None) -> Predictions:
        maps = [project(x) for project, x in zip(self.projections, encoded, strict=True)]
        proposals: Proposals = self.queries(maps)
        x = proposals.content
        guess = Guess(proposals.chosen.logits.detach(), proposals.chosen.boxes.detach())
        if noisy is not None:
            x = torch.cat([self.label_embedding(noisy.labels), x], dim=1)
            guess = guess._replace(boxes=torch.cat([noisy.boxes, guess.boxes], dim=1))

        guesses = []
        for layer in self.layers:
            fixed = Guess(guess.logits.detach(), guess.boxes.detach())
            position = self.queries.encode(fixed.boxes, maps)
            x, change = layer(x, position, fixed.boxes, maps, noisy.visible if noisy else None)
            # A layer's loss reaches the heads of the layer before it, and no further back.
            guesses.append(self.queries.refine(guess, change))
            guess = self.queries.refine(fixed, change)
        return Predictions(guesses, proposals)
