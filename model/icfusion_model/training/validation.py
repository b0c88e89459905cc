"""What a network finds in the validation frames, during its training."""

from collections.abc import Sequence

import torch

from icfusion.frames import InputSpec, prepare
from icfusion.runtime.engine import Outputs
from icfusion.serving.objects import objects_in
from icfusion_model.data.dataset import Dataset
from icfusion_model.metrics import Found
from icfusion_model.network import ICFusion
from icfusion_model.network.boxes import to_corners
from icfusion_model.training.optimizer import half_type


@torch.no_grad()
def predict(network: ICFusion, datasets: Sequence[Dataset], spec: InputSpec) -> list[Found]:
    device = next(network.parameters()).device
    half = half_type(device)
    spec = spec.model_copy(update={"optional_sensors": ("rgb", "ir")})
    found = []
    for profile, example in ((each.profile, e) for each in datasets for e in each.examples):
        pair = prepare(example.rgb, example.ir, spec, profile)
        rgb, ir = (torch.tensor(frame, device=device)[None] for frame in (pair.rgb, pair.ir))
        with torch.autocast(device.type, half, half is not None):
            answer = network(rgb, ir).layers[-1]
        outputs = answer.logits[0].sigmoid(), to_corners(answer.boxes[0])
        objects = objects_in(Outputs(*(part.cpu().numpy() for part in outputs)), least_score=0)
        found.append(Found(objects.boxes, objects.classes, objects.scores))
    return found
