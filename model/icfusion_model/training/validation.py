"""Scoring a network during its training."""

import torch

from icfusion.frames import InputSpec, prepare
from icfusion_model.data.dataset import Dataset
from icfusion_model.metrics import Found, Metrics, score
from icfusion_model.network import ICFusion
from icfusion_model.network.boxes import to_corners
from icfusion_model.training.optimizer import half_type


@torch.no_grad()
def validate(network: ICFusion, dataset: Dataset, spec: InputSpec) -> Metrics:
    device = next(network.parameters()).device
    half = half_type(device)
    spec = spec.model_copy(update={"optional_sensors": ("rgb", "ir")})
    found = []
    for example in dataset.examples:
        pair = prepare(example.rgb, example.ir, spec, dataset.profile)
        rgb, ir = (torch.tensor(frame, device=device)[None] for frame in (pair.rgb, pair.ir))
        with torch.autocast(device.type, half, half is not None):
            answer = network(rgb, ir).layers[-1]
        scores, classes = answer.logits[0].sigmoid().max(dim=1)
        corners = to_corners(answer.boxes[0]).clamp(0, 1)
        found.append(Found(*(part.cpu().numpy() for part in (corners, classes, scores))))
    return score(dataset, found)
