"""The network rewritten for inference. Each rewrite computes the same function, at less cost."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from icfusion_model.network import ICFusion
from icfusion_model.network.backbone import ResNet
from icfusion_model.network.deformable import POINTS, REACH, DeformableAttention
from icfusion_model.network.encoder import CspBlock, HybridEncoder, RepVgg
from icfusion_model.network.layers import ConvNorm, to_tokens
from icfusion_model.serving import Served

_GROUP_WIDTH = 64


@torch.no_grad()
def for_inference(network: ICFusion) -> Served:
    network = copy.deepcopy(network).eval()

    stem = network.get_submodule("ir.stem.0.conv")
    stem.weight = nn.Parameter(stem.get_parameter("weight").sum(dim=1, keepdim=True))
    network.as_colour = nn.Identity()

    for backbone in (network.rgb, network.ir):
        _pool_before_relu(backbone)
    _merge_without_joining(network.encoder)
    _rewrite(network)
    return Served(network).eval().requires_grad_(False)


def _rewrite(parent: nn.Module) -> None:
    for name, child in parent.named_children():
        if isinstance(child, RepVgg):
            setattr(parent, name, nn.Sequential(plain_conv(*child.folded()), nn.SiLU()))
        elif isinstance(child, ConvNorm):
            conv = plain_conv(*child.folded(), child.conv.stride[0])
            setattr(parent, name, nn.Sequential(conv, child.activation))
        elif isinstance(child, DeformableAttention):
            setattr(parent, name, GatheringAttention(child))
        elif isinstance(child, nn.Conv2d) and child.kernel_size == (1, 1):
            _widen_groups(child)
        else:
            _rewrite(child)


def _pool_before_relu(backbone: ResNet) -> None:
    """The order does not matter, and the pooled map is a quarter of the size."""
    last = backbone.stem[-1]
    assert isinstance(last, ConvNorm)
    backbone.pool, last.activation = nn.Sequential(backbone.pool, last.activation), nn.Identity()


def _merge_without_joining(encoder: HybridEncoder) -> None:
    encoder.upsample = nn.Identity()
    for blocks, upsamples in ((encoder.top_down, True), (encoder.bottom_up, False)):
        for level, block in enumerate(blocks):
            assert isinstance(block, CspBlock)
            blocks[level] = _UnjoinedCsp(block, upsamples)


def _widen_groups(conv: nn.Conv2d) -> None:
    """Merge narrow groups, with zeros between them: kernels for wide ones are much faster."""
    merged = min(conv.groups, _GROUP_WIDTH // conv.weight.shape[1])
    if merged > 1 and conv.groups % merged == 0:
        blocks = conv.weight[..., 0, 0].chunk(conv.groups)
        wide = [torch.block_diag(*blocks[n : n + merged]) for n in range(0, conv.groups, merged)]
        conv.weight = nn.Parameter(torch.cat(wide)[..., None, None])
        conv.groups //= merged


def plain_conv(weight: Tensor, bias: Tensor, stride: int = 1) -> nn.Conv2d:
    outputs, inputs, kernel, _ = weight.shape
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, device="meta")
    conv.weight, conv.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return conv


class _UnjoinedCsp(nn.Module):
    """A merge that convolves its two maps apart, and adds the results.

    A coarse map is then convolved before it is upsampled. And OpenVINO 2026, in INT8, rounds
    a concatenation that a convolution reads far too coarsely.
    """

    def __init__(self, original: CspBlock, upsamples: bool) -> None:
        super().__init__()
        self.entry = _TwoMapConv(original.entry, upsamples)
        self.bypass = _TwoMapConv(original.bypass, upsamples)
        self.blocks = original.blocks

    def forward(self, other: Tensor, resident: Tensor) -> Tensor:
        merged: Tensor = self.blocks(self.entry(other, resident)) + self.bypass(other, resident)
        return merged


class _TwoMapConv(nn.Module):
    def __init__(self, original: ConvNorm, upsamples: bool) -> None:
        super().__init__()
        weight, bias = original.folded()
        for_other, for_resident = weight.chunk(2, dim=1)
        self.other = plain_conv(for_other, torch.zeros_like(bias))
        self.resample = nn.Upsample(scale_factor=2.0) if upsamples else nn.Identity()
        self.resident, self.activation = plain_conv(for_resident, bias), original.activation

    def forward(self, other: Tensor, resident: Tensor) -> Tensor:
        total = self.resample(self.other(other)) + self.resident(resident)
        activated: Tensor = self.activation(total)
        return activated


class GatheringAttention(nn.Module):
    """Deformable attention that gathers each point's four neighbours itself.

    TensorRT has miscompiled GridSample in this family of networks. Gathering also reads each
    head's channels side by side, and lets the values be 16-bit while the positions are FP32.
    """

    def __init__(self, original: DeformableAttention) -> None:
        super().__init__()
        self.heads = original.heads
        self.offsets, self.weights = original.offsets, original.weights
        # As a convolution, it has fast kernels in INT8 too.
        self.value = plain_conv(original.value.weight[..., None, None], original.value.bias)
        self.output = original.output

    def forward(self, queries: Tensor, boxes: Tensor, maps: list[Tensor]) -> Tensor:
        in_a_row = torch.cat([to_tokens(level) for level in maps], dim=1)[:, None]
        values = to_tokens(self.value(in_a_row.permute(0, 3, 1, 2)))
        batch, tokens, _ = values.shape
        rows, weights = self.taps(queries, boxes, [level.shape[2:] for level in maps])
        rows = rows + torch.arange(batch, device=rows.device, dtype=rows.dtype)[
            :, None, None, None
        ] * (tokens * self.heads)
        samples = F.embedding(rows, values.reshape(-1, values.shape[2] // self.heads))
        update: Tensor = self.output((weights[..., None, :] @ samples).flatten(2))
        return update

    def taps(
        self, queries: Tensor, boxes: Tensor, shapes: list[torch.Size]
    ) -> tuple[Tensor, Tensor]:
        """For each query and head, the rows of one frame's values to read, and their weights."""

        def for_each_point(of_levels: list[int]) -> Tensor:
            parts = [torch.full((POINTS,), float(n), device=boxes.device) for n in of_levels]
            return torch.cat(parts).tile(self.heads)

        areas = [height * width for height, width in shapes]
        heights, widths = (for_each_point(list(sides)) for sides in zip(*shapes, strict=True))
        starts = for_each_point([sum(areas[:level]) for level in range(len(areas))])
        head = torch.arange(len(starts), device=boxes.device) // (len(shapes) * POINTS)

        offsets = self.offsets(queries).float()
        x, x_weights = _neighbours(
            boxes[..., 0:1] + offsets[..., 0::2] * (boxes[..., 2:3] * REACH), widths
        )
        y, y_weights = _neighbours(
            boxes[..., 1:2] + offsets[..., 1::2] * (boxes[..., 3:4] * REACH), heights
        )
        attention = (
            self.weights(queries).float().unflatten(2, (self.heads, -1)).softmax(3).flatten(2)
        )

        first = (y * widths + x + starts) * self.heads + head
        corners = [(down, across) for down in (0, 1) for across in (0, 1)]
        rows = [first + (down * widths + across) * self.heads for down, across in corners]
        weights = [attention * y_weights[down] * x_weights[across] for down, across in corners]
        # An overflow makes positions NaN, which must not become a read outside the values.
        inside = self._by_head(rows).int().clamp(0, sum(areas) * self.heads - 1)
        return inside, self._by_head(weights)

    def _by_head(self, corners: list[Tensor]) -> Tensor:
        return torch.cat([corner.unflatten(2, (self.heads, -1)) for corner in corners], dim=3)


def _neighbours(fraction: Tensor, side: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The first of two cells along one axis, and the weight of each.

    Both cells are always inside the map. A point outside is too far from them to give them
    weight, which is what padding with zeros does.
    """
    position = fraction * side - 0.5
    first = torch.minimum(position.floor().relu(), side - 2)
    way = position - first
    return first, [(1 - way.abs()).relu(), (1 - (way - 1).abs()).relu()]
