"""The network as it is served: frames in, scores and boxes out."""

from torch import Tensor, nn

from icfusion_model.network import ICFusion
from icfusion_model.network.boxes import to_corners


class Served(nn.Module):
    """What a model file computes. `icfusion.runtime.engine.Outputs` describes the results."""

    def __init__(self, network: ICFusion) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: Tensor, ir: Tensor) -> tuple[Tensor, Tensor]:
        answer = self.network(rgb, ir).layers[-1]
        return answer.logits.sigmoid(), to_corners(answer.boxes)
