"""Small layers that several parts of the network share."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class ConvNorm(nn.Module):
    """A convolution that keeps the map's size (before its stride), a batch norm, an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        activation: type[nn.Module] = nn.Identity,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.activation = activation()

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of the one convolution that equals this pair at inference."""
        norm = self.norm
        assert norm.running_var is not None and norm.running_mean is not None
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return self.conv.weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale

    def forward(self, x: Tensor) -> Tensor:
        if self.norm.training or not torch.is_autocast_enabled(x.device.type):
            x = self.norm(self.conv(x))
        else:
            # A frozen norm goes into the weights, which spares a pass over the map. In FP32 the
            # authors' order of operations is kept, and so is their rounding.
            x = F.conv2d(x, *self.folded(), self.conv.stride, self.conv.padding)
        activated: Tensor = self.activation(x)
        return activated


class Mlp(nn.Module):
    """Linear layers of the given sizes, with an activation between them."""

    def __init__(self, *sizes: int, activation: type[nn.Module] = nn.ReLU) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.activation = activation()

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            x = self.activation(layer(x))
        result: Tensor = last(x)
        return result


class SelfAttention(nn.Module):
    """Multi-head attention in which positions steer the queries and keys, but not the values."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        nn.init.xavier_uniform_(self.qkv.weight)
        nn.init.zeros_(self.qkv.bias)

    def forward(self, x: Tensor, position: Tensor, visible: Tensor | None = None) -> Tensor:
        """`x` is (batch, n, width), and `visible` is (n, n)."""
        placed = x + position
        query, key, value = (
            self._project(n, source) for n, source in enumerate((placed, placed, x))
        )
        attended = F.scaled_dot_product_attention(query, key, value, attn_mask=visible)
        mixed: Tensor = self.output(attended.transpose(1, 2).flatten(2))
        return mixed

    def _project(self, third: int, x: Tensor) -> Tensor:
        rows = slice(third * x.shape[2], (third + 1) * x.shape[2])
        projected = F.linear(x, self.qkv.weight[rows], self.qkv.bias[rows])
        heads: Tensor = projected.unflatten(2, (self.heads, -1)).transpose(1, 2)
        return heads


def start_at(layer: nn.Module, bias: float = 0.0) -> None:
    """Make a layer put out a constant until it has been trained."""
    assert isinstance(layer, nn.Linear | nn.Conv2d)
    nn.init.zeros_(layer.weight)
    if layer.bias is not None:
        nn.init.constant_(layer.bias, bias)


def to_tokens(maps: Tensor) -> Tensor:
    """(batch, channels, height, width) to (batch, height * width, channels)."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2)
