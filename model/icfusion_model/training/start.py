"""The network that a run starts from."""

from collections.abc import Sequence
from pathlib import Path

from icfusion.errors import ConfigError
from icfusion.frames import InputSpec
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.network import PRESETS, ICFusion
from icfusion_model.published import PUBLISHED_INPUT
from icfusion_model.training.pretrained import load_imagenet
from icfusion_model.training.recipe import Recipe
from icfusion_model.training.rtdetr import load_rtdetr

_INPUTS = {"starter": InputSpec(width=512, height=384, realign=True), "paper": PUBLISHED_INPUT}


def starting_point(recipe: Recipe, labels: Sequence[str]) -> tuple[ICFusion, InputSpec]:
    start = recipe.start
    if start in ("imagenet", "random"):
        preset = recipe.network or "starter"
        network, spec = ICFusion(PRESETS[preset], len(labels)), _INPUTS[preset]
        if start == "imagenet":
            load_imagenet(network.ir, network.config.ir)
            load_imagenet(network.rgb, network.config.rgb)
    elif start.startswith("rtdetr:"):
        network = with_labels(*load_rtdetr(start.removeprefix("rtdetr:")), labels)
        spec = _INPUTS["paper"]
        load_imagenet(network.rgb, network.config.rgb)
    else:
        path = STARTER_CHECKPOINT if start == "starter" else Path(start)
        earlier = load_checkpoint(path, need_labels=False)
        network = with_labels(earlier.network, earlier.description.labels, labels)
        spec = earlier.description.input
    if recipe.network and PRESETS[recipe.network] != network.config:
        raise ConfigError(f"the recipe is for the {recipe.network} network, and {start} is not one")
    return network, recipe.input or spec


def with_labels(earlier: ICFusion, old: Sequence[str], new: Sequence[str]) -> ICFusion:
    """The same network for other classes. A class whose name it knows keeps what it learnt."""
    known = [label.casefold() for label in old]
    network = ICFusion(earlier.config, len(new))
    learnt = earlier.state_dict()
    for name, tensor in network.state_dict().items():
        if "score_head" not in name and "label_embedding" not in name:
            tensor.copy_(learnt[name])
            continue
        for row, label in enumerate(new):
            if label.casefold() in known:
                tensor[row] = learnt[name][known.index(label.casefold())]
    return network
