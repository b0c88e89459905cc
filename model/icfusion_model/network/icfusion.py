"""The whole network."""

import torch
from torch import Tensor, nn

from icfusion_model.network.backbone import ResNet
from icfusion_model.network.config import NetworkConfig
from icfusion_model.network.decoder import Decoder, NoisyQueries, Predictions
from icfusion_model.network.encoder import HybridEncoder
from icfusion_model.network.fusion import Fusion


class _ThreeChannels(nn.Module):
    def forward(self, grey: Tensor) -> Tensor:
        return grey.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)


class ICFusion(nn.Module):
    """RT-DETR on the thermal frame, with a light RGB backbone fused in at three scales."""

    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__()
        self.config = config
        self.classes = classes
        self.rgb = ResNet(config.rgb)
        self.ir = ResNet(config.ir)
        self.as_colour: nn.Module = _ThreeChannels()
        self.fusions = nn.ModuleList(
            Fusion(rgb, ir, config.msfd_groups, config.gate_groups)
            for rgb, ir in zip(config.rgb.channels, config.ir.channels, strict=True)
        )
        self.encoder = HybridEncoder(config)
        self.decoder = Decoder(config, classes)

    def forward(self, rgb: Tensor, ir: Tensor, noisy: NoisyQueries | None = None) -> Predictions:
        """`rgb` is (batch, height, width, 3) and `ir` is (batch, height, width), from 0 to 255."""
        predictions: Predictions = self.decoder(self.encode(rgb, ir), noisy)
        return predictions

    def encode(self, rgb: Tensor, ir: Tensor) -> list[Tensor]:
        """(batch, width, rows, columns) at each of the three strides, finest first."""
        rgb = rgb.float().permute(0, 3, 1, 2) / 255
        ir = self.as_colour(ir.float()[:, None] / 255)
        scales = zip(self.fusions, self.rgb(rgb), self.ir(ir), strict=True)
        encoded: list[Tensor] = self.encoder(
            [fuse(colour, thermal) for fuse, colour, thermal in scales]
        )
        return encoded
