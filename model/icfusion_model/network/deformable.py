"""Multi-scale deformable attention: each query reads a few points in and around its box."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from icfusion_model.network.config import STRIDES
from icfusion_model.network.layers import start_at, to_tokens

POINTS = 4
REACH = 0.5 / POINTS
"""How far an offset of one goes, as a share of the box."""


class DeformableAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.offsets = nn.Linear(width, heads * len(STRIDES) * POINTS * 2)
        self.weights = nn.Linear(width, heads * len(STRIDES) * POINTS)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

        start_at(self.weights)
        start_at(self.offsets)
        # Each head starts out looking in its own direction, as far as the box's edge.
        angles = torch.arange(heads) * (2 * math.pi / heads)
        directions = torch.stack([angles.cos(), angles.sin()], dim=1)
        directions /= directions.abs().amax(dim=1, keepdim=True)
        reach = torch.arange(1, POINTS + 1)[:, None] * directions[:, None, None]
        self.offsets.bias.data = reach.expand(-1, len(STRIDES), -1, -1).flatten().clone()

    def forward(self, queries: Tensor, boxes: Tensor, maps: list[Tensor]) -> Tensor:
        """`queries` is (batch, n, width), and `boxes` is (batch, n, 4)."""
        count = queries.shape[1]
        offsets = self.offsets(queries).float().unflatten(2, (-1, 2))
        points = boxes[:, :, None, :2] + offsets * boxes[:, :, None, 2:] * REACH
        grids = self._by_head(2 * points - 1).unflatten(2, (len(maps), POINTS))
        weights = self._by_head(self.weights(queries).float()).softmax(dim=2)

        samples = [
            F.grid_sample(self._values(level), grids[:, :, index], align_corners=False)
            for index, level in enumerate(maps)
        ]
        read = (torch.cat(samples, dim=3) * weights[:, None]).sum(dim=3)
        update: Tensor = self.output(
            read.reshape(-1, self.output.in_features, count).transpose(1, 2)
        )
        return update

    def _by_head(self, x: Tensor) -> Tensor:
        """(batch, n, heads * k, ...) to (batch * heads, n, k, ...)."""
        by_head: Tensor = x.unflatten(2, (self.heads, -1)).transpose(1, 2).flatten(0, 1)
        return by_head

    def _values(self, level: Tensor) -> Tensor:
        """(batch * heads, width / heads, height, width)"""
        _, channels, height, width = level.shape
        values: Tensor = self.value(to_tokens(level)).float().transpose(1, 2)
        return values.reshape(-1, channels // self.heads, height, width)
