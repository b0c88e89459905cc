"""The network that a run starts from."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from icfusion.errors import ConfigError
from icfusion.frames import InputSpec
from icfusion_model.checkpoint import STARTER_CHECKPOINT, Checkpoint, load_checkpoint
from icfusion_model.network import PRESETS, ICFusion, NetworkConfig
from icfusion_model.published import PUBLISHED_INPUT
from icfusion_model.training.pretrained import load_imagenet
from icfusion_model.training.recipe import Recipe
from icfusion_model.training.rtdetr import load_rtdetr

_INPUTS = {"starter": InputSpec(width=512, height=384, realign=True), "paper": PUBLISHED_INPUT}


class Start(NamedTuple):
    """A checkpoint that a run builds on."""

    path: Path
    checkpoint: Checkpoint

    def knows(self, labels: Sequence[str]) -> bool:
        known = {label.casefold() for label in self.checkpoint.description.labels}
        return known.issuperset(label.casefold() for label in labels)

    def network_for(self, labels: Sequence[str]) -> ICFusion:
        return with_labels(self.checkpoint.network, self.checkpoint.description.labels, labels)


def load_start(recipe: Recipe) -> Start | None:
    if recipe.start in ("imagenet", "random") or recipe.start.startswith("rtdetr:"):
        return None
    path = STARTER_CHECKPOINT if recipe.start == "starter" else Path(recipe.start)
    return Start(path, load_checkpoint(path, need_labels=False))


def starting_point(
    recipe: Recipe, start: Start | None, labels: Sequence[str]
) -> tuple[ICFusion, InputSpec]:
    if start:
        earlier, about = start.checkpoint.network, start.checkpoint.description
        # If repeats count in the loss, a network learns to doubt every near object.
        dense = earlier.config.query_source == "dense"
        config = earlier.config.model_copy(update={"silent_repeats": dense})
        network, spec = with_labels(earlier, about.labels, labels, config), about.input
    elif recipe.start.startswith("rtdetr:"):
        network = with_labels(*load_rtdetr(recipe.start.removeprefix("rtdetr:")), labels)
        spec = _INPUTS["paper"]
        load_imagenet(network.rgb, network.config.rgb)
    else:
        preset = recipe.network or "starter"
        network, spec = ICFusion(PRESETS[preset], len(labels)), _INPUTS[preset]
        if recipe.start == "imagenet":
            load_imagenet(network.ir, network.config.ir)
            load_imagenet(network.rgb, network.config.rgb)
    if recipe.network and PRESETS[recipe.network] != network.config:
        raise ConfigError(
            f"the recipe is for the {recipe.network} network, and {recipe.start} is not one"
        )
    return network, recipe.input or spec


def with_labels(
    earlier: ICFusion, old: Sequence[str], new: Sequence[str], config: NetworkConfig | None = None
) -> ICFusion:
    """The same network for other classes. A class whose name it knows keeps what it learnt."""
    known = [label.casefold() for label in old]
    network = ICFusion(config or earlier.config, len(new))
    learnt = earlier.state_dict()
    for name, tensor in network.state_dict().items():
        if "score_head" not in name and "label_embedding" not in name:
            tensor.copy_(learnt[name])
            continue
        for row, label in enumerate(new):
            if label.casefold() in known:
                tensor[row] = learnt[name][known.index(label.casefold())]
    return network


def drawn_towards(trained: ICFusion, earlier: ICFusion, share: float) -> ICFusion:
    """A mean of their weights, in which `earlier` has this share."""
    result, weights = copy.deepcopy(trained), earlier.state_dict()
    for name, tensor in result.state_dict().items():
        if tensor.is_floating_point():
            tensor.lerp_(weights[name].to(tensor), share)
    return result
