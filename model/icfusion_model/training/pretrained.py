"""ImageNet weights for the backbones, from timm's repositories on the Hugging Face Hub."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from icfusion.errors import ModelError
from icfusion_model.network.backbone import ResNet
from icfusion_model.network.config import BackboneConfig
from icfusion_model.published import Rules, renamed

_REPOSITORIES = {  # by (bottleneck, variant_d)
    (False, False): "timm/resnet18.a1_in1k",
    (False, True): "timm/resnet18d.ra2_in1k",
    (True, True): "timm/resnet50d.ra2_in1k",
}
_IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])
_IMAGENET_DEVIATION = torch.tensor([0.229, 0.224, 0.225])

_PLAIN_STEM: Rules = ((r"^conv1\.", "stem.0.conv."), (r"^bn1\.", "stem.0.norm."))
_DEEP_STEM: Rules = (
    (r"^conv1\.0\.", "stem.0.conv."),
    (r"^conv1\.1\.", "stem.0.norm."),
    (r"^conv1\.3\.", "stem.1.conv."),
    (r"^conv1\.4\.", "stem.1.norm."),
    (r"^conv1\.6\.", "stem.2.conv."),
    (r"^bn1\.", "stem.2.norm."),
)


def hub_file(source: str, name: str) -> Path:
    """`source` is a repository on the Hub, or a folder that holds a copy of one."""
    if Path(source).is_dir():
        return Path(source, name)
    try:
        return Path(hf_hub_download(source, name))
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot download {source} from the Hugging Face Hub: {error}") from error


def load_imagenet(backbone: ResNet, config: BackboneConfig) -> None:
    """A backbone shallower or narrower than timm's takes its first blocks and channels."""
    source = _REPOSITORIES[config.bottleneck, config.variant_d]
    weights = _from_timm(load_file(hub_file(source, "model.safetensors")), config)

    # Our frames run from 0 to 1, so ImageNet's normalisation moves into the first layer.
    kernel = weights["stem.0.conv.weight"] / _IMAGENET_DEVIATION[:, None, None]
    weights["stem.0.conv.weight"] = kernel
    weights["stem.0.norm.running_mean"] += kernel.sum(dim=(2, 3)) @ _IMAGENET_MEAN

    for name, own in backbone.state_dict().items():
        if name in weights:
            own.copy_(weights[name][tuple(slice(side) for side in own.shape)])
        elif name == "stages.0.0.shortcut.conv.weight":  # timm's ResNet-18 has the identity here
            torch.nn.init.dirac_(own)
        elif not name.startswith("stages.0.0.shortcut."):
            raise ModelError(f"{source} has nothing that fits {name}")


def _from_timm(weights: dict[str, Tensor], config: BackboneConfig) -> dict[str, Tensor]:
    conv = 1 if config.variant_d else 0  # a "d" shortcut starts with its pool
    rules = [
        *(_DEEP_STEM if config.variant_d else _PLAIN_STEM),
        *((rf"^layer{n + 1}\.", f"stages.{n}.") for n in range(4)),
        *((rf"\.conv{n + 1}\.", f".branch.{n}.conv.") for n in range(3)),
        *((rf"\.bn{n + 1}\.", f".branch.{n}.norm.") for n in range(3)),
        (rf"\.downsample\.{conv}\.", ".shortcut.conv."),
        (rf"\.downsample\.{conv + 1}\.", ".shortcut.norm."),
    ]
    return renamed(weights, rules)
