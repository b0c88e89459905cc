"""The fusion of an RGB map into a thermal one, as the authors' code does it.

Their paper differs in three places: it has one convolution in MSFD's mix, a second gate in
place of the last mix, and no final sum. Their checkpoint needs what is written here.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from icfusion_model.network.depthwise import Depthwise
from icfusion_model.network.layers import ConvNorm, start_at


def shuffle(x: Tensor, groups: int) -> Tensor:
    """Deal the channels out, so that each group gets some of every other group."""
    # Done on the last axis, so that a channels-last map stays channels-last.
    dealt: Tensor = x.permute(0, 2, 3, 1).unflatten(3, (groups, -1)).transpose(3, 4).flatten(3)
    return dealt.permute(0, 3, 1, 2)


def _grouped(channels: int, groups: int) -> nn.Conv2d:
    conv = nn.Conv2d(channels, channels, 1, groups=groups, bias=False)
    nn.init.kaiming_normal_(conv.weight)  # no norm follows, so the scale has to be right
    return conv


class Mix(nn.Module):
    """A channel shuffle, then two grouped 1x1 convolutions."""

    def __init__(self, channels: int, groups: int) -> None:
        super().__init__()
        self.groups = groups
        self.first = _grouped(channels, groups)
        self.second = _grouped(channels, groups)

    def forward(self, x: Tensor) -> Tensor:
        mixed: Tensor = self.second(F.gelu(self.first(shuffle(x, self.groups))))
        return mixed


class Msfd(nn.Module):
    """Multi-scale feature distillation: four views of the RGB map, mixed."""

    def __init__(self, channels: int, groups: int) -> None:
        super().__init__()
        self.views = nn.ModuleList(
            [Depthwise(channels, 3), Depthwise(channels, 5), Depthwise(channels, 5, dilation=2)]
        )
        self.mix = Mix(4 * channels, groups)

    def forward(self, rgb: Tensor) -> Tensor:
        distilled: Tensor = self.mix(torch.cat([rgb, *(view(rgb) for view in self.views)], dim=1))
        return distilled


class Ccsg(nn.Module):
    """Cross-modal channel shuffle gate."""

    def __init__(self, channels: int, groups: int) -> None:
        super().__init__()
        self.groups = groups
        self.gate = _grouped(channels, groups)
        start_at(self.gate)

    def forward(self, x: Tensor) -> Tensor:
        shuffled = shuffle(x, self.groups)
        return x + F.gelu(self.gate(shuffled)) * shuffled


class Clkg(nn.Module):
    """Cross-modal large kernel gate."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.near = Depthwise(channels, 5)
        self.far = Depthwise(channels, 5, dilation=2)
        start_at(self.far)

    def forward(self, x: Tensor) -> Tensor:
        return x + F.gelu(self.far(self.near(x))) * x


class Fusion(nn.Module):
    """One scale's fusion. Its gates start shut, so pretrained thermal features pass through."""

    def __init__(self, rgb_channels: int, channels: int, msfd_groups: int, groups: int) -> None:
        super().__init__()
        quarter = channels // 4
        # A pretrained RGB backbone can be wider than the quarter that MSFD takes.
        self.narrow = nn.Identity() if rgb_channels == quarter else ConvNorm(rgb_channels, quarter)
        self.msfd = Msfd(quarter, msfd_groups)
        self.ccsg = Ccsg(2 * channels, groups)
        self.clkg = Clkg(2 * channels)
        self.mix = Mix(2 * channels, groups)
        start_at(self.mix.second)

    def forward(self, rgb: Tensor, ir: Tensor) -> Tensor:
        """Two maps of one height and width, to one that is shaped like `ir`."""
        x = torch.cat([self.msfd(self.narrow(rgb)), ir], dim=1)
        x = self.clkg(self.ccsg(x))
        first, last = (x + self.mix(x)).chunk(2, dim=1)
        fused: Tensor = first + last
        return fused
