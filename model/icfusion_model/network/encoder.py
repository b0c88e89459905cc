"""RT-DETR's hybrid encoder: attention on the coarsest map, then a two-way feature pyramid."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from icfusion_model.network.config import NetworkConfig
from icfusion_model.network.layers import ConvNorm, Mlp, SelfAttention, to_tokens

_TEMPERATURE = 10000.0


def sine_positions(height: int, width: int, channels: int, device: torch.device) -> Tensor:
    """Row and column codes, (height * width, channels).

    The authors divide the token's number by the height, which gives its row and column on a
    square map only. They train and serve square maps, where the two agree.
    """
    token = torch.arange(height * width, device=device)
    frequencies = _TEMPERATURE ** -(torch.arange(channels // 4, device=device) / (channels // 4))
    rows, columns = (token // width)[:, None] * frequencies, (token % width)[:, None] * frequencies
    return torch.cat([rows.sin(), rows.cos(), columns.sin(), columns.cos()], dim=1)


class TransformerLayer(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width = config.width
        self.attention = SelfAttention(width, config.heads)
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward = Mlp(width, config.feed_forward, width, activation=nn.GELU)
        self.feed_forward_norm = nn.LayerNorm(width)

    def forward(self, maps: Tensor) -> Tensor:
        _, channels, height, width = maps.shape
        x = to_tokens(maps)
        positions = sine_positions(height, width, channels, x.device)
        x = self.attention_norm(x + self.attention(x, positions))
        x = self.feed_forward_norm(x + self.feed_forward(x))
        grid: Tensor = x.unflatten(1, (height, width)).permute(0, 3, 1, 2)
        return grid


class RepVgg(nn.Module):
    """A 3x3 and a 1x1 branch, which export merges into one 3x3."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.wide = ConvNorm(channels, channels, 3)
        self.point = ConvNorm(channels, channels, 1)

    def folded(self) -> tuple[Tensor, Tensor]:
        (wide, wide_bias), (point, point_bias) = self.wide.folded(), self.point.folded()
        return wide + F.pad(point, [1, 1, 1, 1]), wide_bias + point_bias

    def forward(self, x: Tensor) -> Tensor:
        return F.silu(self.wide(x) + self.point(x))


class CspBlock(nn.Module):
    """Merges two maps of one size."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.entry = ConvNorm(2 * width, width, activation=nn.SiLU)
        self.bypass = ConvNorm(2 * width, width, activation=nn.SiLU)
        self.blocks = nn.Sequential(*(RepVgg(width) for _ in range(depth)))

    def forward(self, resampled: Tensor, resident: Tensor) -> Tensor:
        x = torch.cat([resampled, resident], dim=1)
        merged: Tensor = self.blocks(self.entry(x)) + self.bypass(x)
        return merged


class HybridEncoder(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width, steps = config.width, range(len(config.ir.channels) - 1)
        self.projections = nn.ModuleList(ConvNorm(inputs, width) for inputs in config.ir.channels)
        self.transformer = TransformerLayer(config)
        self.laterals = nn.ModuleList(ConvNorm(width, width, 1, 1, nn.SiLU) for _ in steps)
        self.upsample: nn.Module = nn.Upsample(scale_factor=2.0)
        self.top_down = nn.ModuleList(CspBlock(width, config.csp_depth) for _ in steps)
        self.downsamples = nn.ModuleList(ConvNorm(width, width, 3, 2, nn.SiLU) for _ in steps)
        self.bottom_up = nn.ModuleList(CspBlock(width, config.csp_depth) for _ in steps)

    def forward(self, fused: list[Tensor]) -> list[Tensor]:
        """Maps in, maps of the same sizes out, finest first."""
        finer = [project(x) for project, x in zip(self.projections, fused, strict=True)]
        x = self.transformer(finer.pop())

        coarser = []
        for lateral, merge in zip(self.laterals, self.top_down, strict=True):
            coarser.append(lateral(x))
            x = merge(self.upsample(coarser[-1]), finer.pop())

        encoded = [x]
        for downsample, merge in zip(self.downsamples, self.bottom_up, strict=True):
            encoded.append(merge(downsample(encoded[-1]), coarser.pop()))
        return encoded
