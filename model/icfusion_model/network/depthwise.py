"""Depthwise convolution, with gradients of its own on the CPU.

PyTorch 2.13's weight gradient for these kernels takes a third of a CPU training step, and with
dilation, BF16 and channels-last it is wrong. Its forward kernel is fast and right, and both
gradients can be written as forward convolutions.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _stack_rows(maps: Tensor, gap: int) -> Tensor:
    """A batch as one tall (rows, width, channels) map, with `gap` rows of zeros between frames."""
    return F.pad(maps.permute(0, 2, 3, 1), [0, 0, 0, 0, 0, gap]).flatten(0, 1)


class _CpuDepthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, padding: int, dilation: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.padding, ctx.dilation = padding, dilation
        return F.conv2d(x, weight, None, 1, padding, dilation, len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        x, weight = ctx.saved_tensors
        padding, dilation, channels = ctx.padding, ctx.dilation, len(weight)
        by_input = F.conv2d(gradient, weight.flip(2, 3), None, 1, padding, dilation, channels)
        tall = _stack_rows(x.to(gradient.dtype), padding)[None].permute(0, 3, 1, 2)
        kernel = _stack_rows(gradient, padding).permute(2, 0, 1)[:, None]
        by_weight = F.conv2d(tall, kernel, None, dilation, padding, 1, channels).transpose(0, 1)
        return by_input, by_weight, None, None


class Depthwise(nn.Conv2d):
    def __init__(self, channels: int, kernel: int, dilation: int = 1) -> None:
        padding = dilation * (kernel // 2)
        super().__init__(channels, channels, kernel, 1, padding, dilation, channels, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        if input.device.type != "cpu" or not self.training:
            return super().forward(input)
        weight = self.weight.to(input.dtype)
        convolve: Callable[..., Tensor] = _CpuDepthwise.apply
        return convolve(input, weight, self.padding[0], self.dilation[0])
