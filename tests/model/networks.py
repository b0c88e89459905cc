import torch
from torch import nn

from icfusion.runtime.description import Description
from icfusion.sample import sample_pair
from icfusion_model.checkpoint import Checkpoint
from icfusion_model.network import PRESETS, ICFusion
from icfusion_model.published import PUBLISHED_INPUT


def random_network(preset, classes=3):
    """Every layer has a say: none is left at zero, and the norms fit the sample."""
    torch.manual_seed(0)
    network = ICFusion(PRESETS[preset], classes)
    for name, weight in network.named_parameters():
        if weight.ndim > 1 and not weight.any():
            nn.init.normal_(weight, std=0.2 / weight[0].numel() ** 0.5)
        elif name.endswith("branch.2.norm.weight"):
            nn.init.constant_(weight, 0.25)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    rgb, ir = sample_pair()
    grey = (ir - ir.min()) / (ir.max() - ir.min()) * 255
    with torch.no_grad():
        network(torch.tensor(rgb[None]), torch.tensor(grey[None]))
    return network.eval()


def random_paper_checkpoint():
    description = Description(
        name="paper", labels=("person", "car", "bicycle"), input=PUBLISHED_INPUT
    )
    return Checkpoint(random_network("paper"), description)
