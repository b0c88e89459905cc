"""One network's optimisation: steps, the moving average, and the state that resumes them."""

import copy
from typing import Any

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from icfusion.errors import ConfigError, ModelError
from icfusion_model.data.batches import Batch
from icfusion_model.network import ICFusion
from icfusion_model.training.losses import Objective
from icfusion_model.training.optimizer import build_optimizers, half_type, rate_factor
from icfusion_model.training.recipe import Recipe

_EMA_WARMUP_STEPS = 12


class Learner:
    def __init__(self, network: ICFusion, recipe: Recipe, device: torch.device) -> None:
        self.recipe = recipe
        self.device = device
        self.step = 0
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average: ICFusion = copy.deepcopy(self.network).eval().requires_grad_(False)
        _freeze(self.network.train(), recipe)

        half = half_type(device)
        self.objective: nn.Module = Objective(self.network, half)
        if torch.distributed.is_initialized():
            self.objective = DistributedDataParallel(self.objective)
        self.optimizers = build_optimizers(self.network, recipe.optimizer)
        self.scaler = torch.GradScaler(device.type, enabled=half == torch.float16)

    def learn(self, batch: Batch, steps: int) -> dict[str, float]:
        """Take one of `steps` steps, and return its losses."""
        settings = self.recipe.optimizer
        losses = self.objective(batch.to(self.device))
        stacked = torch.stack(list(losses.values()))
        self.scaler.scale(stacked.sum()).backward()

        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), settings.clip, foreach=True)
        if norm.isfinite():
            for optimizer in self.optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = group["peak_rate"] * rate_factor(self.step, steps, settings)
                optimizer.step()
        self.scaler.update()
        self.network.zero_grad()

        self.step += 1
        self._update_average()
        return dict(zip(losses, stacked.tolist(), strict=True))

    def _update_average(self) -> None:
        # It forgets faster early on, or a short run would end near its starting weights.
        decay = min(self.recipe.optimizer.ema, self.step / (self.step + _EMA_WARMUP_STEPS))
        average, current = (
            [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
            for network in (self.average, self.network)
        )
        torch._foreach_lerp_(average, current, 1 - decay)

    def check_finite(self) -> None:
        """So that a good checkpoint is never replaced by a ruined one."""
        if not all(weight.isfinite().all() for weight in self.network.state_dict().values()):
            raise ModelError(f"training diverged by step {self.step}. Lower the recipe's rates")

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "weights": self.network.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "scaler": self.scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.network.load_state_dict(state["weights"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])


def _freeze(network: ICFusion, recipe: Recipe) -> None:
    parts = dict(network.named_modules())
    if unknown := [name for name in recipe.frozen + recipe.frozen_norms if name not in parts]:
        raise ConfigError(f"the recipe freezes {', '.join(unknown)}, which the network lacks")
    for name in recipe.frozen:
        parts[name].eval().requires_grad_(False)
    for name in recipe.frozen_norms:
        for module in parts[name].modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval().requires_grad_(False)
