"""Recipes: everything about a training run but its data."""

from pathlib import Path
from typing import Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from icfusion._values import Value
from icfusion.frames.spec import InputSpec, Side
from icfusion_model.data.augment import Augmentation, Chance
from icfusion_model.settings_files import load_settings

RECIPES = Path(__file__).parents[1] / "recipes"


class Optimizer(Value):
    rate: PositiveFloat
    backbone_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    clip: PositiveFloat
    muon: bool = False
    warmup_steps: NonNegativeInt = 0
    cooldown: Chance = 0.0
    """The last share of the run, over which the rates fall."""
    ema: Chance = 0.0
    """The decay of the weights' moving average, which is what gets scored and exported."""


class Stage(Value):
    epochs: PositiveFloat
    sizes: tuple[tuple[Side, Side], ...] = ()
    """Widths and heights to train at, one drawn for each batch. By default, the served size."""
    augment: Augmentation


class Recipe(Value):
    start: str
    """`imagenet`, `random`, `starter`, a checkpoint's path, or `rtdetr:` and a Hub name."""
    network: Literal["starter", "paper"] | None = None
    """By default, the network of the checkpoint that it starts from."""
    input: InputSpec | None = None
    """By default, what that checkpoint was trained on."""
    batch_size: PositiveInt = 8
    """Pairs in a step, for each process."""
    seed: NonNegativeInt = 0
    frozen: tuple[str, ...] = ()
    """Parts of the network that are not trained, such as `ir.stem`."""
    frozen_norms: tuple[str, ...] = ()
    start_weight: NonNegativeInt = 0
    """How many frames the starting checkpoint counts for, if it knows all the classes.

    The result is the weighted mean of its weights and the trained ones (WiSE-FT), so that a few
    frames cannot undo what it knew.
    """
    optimizer: Optimizer
    stages: tuple[Stage, ...] = Field(min_length=1)

    def lasting(self, epochs: float) -> Recipe:
        """The same recipe, with every stage scaled so that they add up to `epochs`."""
        scale = epochs / sum(stage.epochs for stage in self.stages)
        stages = [
            stage.model_copy(update={"epochs": stage.epochs * scale}) for stage in self.stages
        ]
        return self.model_copy(update={"stages": tuple(stages)})


def load_recipe(name_or_path: str) -> Recipe:
    return load_settings(Recipe, name_or_path, RECIPES)
