"""AdamW, with Muon for the weight matrices where the recipe asks for it."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from icfusion_model.training.recipe import Optimizer

_BACKBONES = ("rgb.", "ir.")
_LEAST_MATRIX_SIDE = 16
_MOMENTUM, _GRADIENT_SHARE = 0.95, 0.05
_ADAM_UPDATE_RMS = 0.2  # Muon's steps are scaled to it, so that both can share a rate
_NEWTON_SCHULZ_STEPS = 5
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315  # Jordan et al.'s
_LAST_RATE_SHARE = 0.02


class Muon(torch.optim.Optimizer):
    """Momentum made orthogonal (Jordan et al. 2024). PyTorch's own takes no convolutions."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, _GRADIENT_SHARE)
                # Kernels are stored channels-last, so this order flattens without a copy.
                ahead = weight.grad.lerp(momentum, _MOMENTUM).movedim(1, -1)
                update = _orthogonalised(ahead.flatten(1))
                like_adam = _ADAM_UPDATE_RMS * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(
                    update.reshape(ahead.shape).movedim(-1, 1), alpha=-group["lr"] * like_adam
                )


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    x: Tensor = (matrix / (matrix.norm() + 1e-12)).to(half_type(matrix.device) or torch.float32)
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def half_type(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this device computes faster than FP32, if any."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def build_optimizers(network: nn.Module, recipe: Optimizer) -> list[torch.optim.Optimizer]:
    groups: dict[tuple[bool, float, float], list[Tensor]] = defaultdict(list)
    for name, weight in network.named_parameters():
        if not weight.requires_grad:
            continue
        in_backbone = name.startswith(_BACKBONES)
        # Heads and depthwise kernels are no maps between feature spaces.
        muon = recipe.muon and weight.ndim > 1 and min(weight.shape[:2]) >= _LEAST_MATRIX_SIDE
        rate = recipe.backbone_rate if in_backbone else recipe.rate
        decay = recipe.weight_decay if weight.ndim > 1 or in_backbone else 0.0
        groups[muon, rate, decay].append(weight)

    def of_kind(muon: bool) -> list[dict[str, Any]]:
        return [
            {"params": weights, "lr": rate, "peak_rate": rate, "weight_decay": decay}
            for (kind, rate, decay), weights in groups.items()
            if kind == muon
        ]

    adam = torch.optim.AdamW(of_kind(muon=False), fused=True)
    return [adam, Muon(of_kind(muon=True))] if recipe.muon else [adam]


def rate_factor(step: int, steps: int, recipe: Optimizer) -> float:
    """Warm up, stay flat, then fall in a line to 2%."""
    warm = min(1.0, (step + 1) / max(recipe.warmup_steps, 1))
    left = (steps - step) / max(steps * recipe.cooldown, 1)
    return warm * max(_LAST_RATE_SHARE, min(1.0, left))
