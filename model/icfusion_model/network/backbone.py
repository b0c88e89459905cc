"""ResNet, in its plain and its "vd" form."""

from torch import Tensor, nn

from icfusion_model.network.config import BackboneConfig
from icfusion_model.network.layers import ConvNorm


class ResidualBlock(nn.Module):
    def __init__(
        self, config: BackboneConfig, inputs: int, width: int, stride: int, first: bool
    ) -> None:
        super().__init__()
        if config.bottleneck:
            self.outputs = 4 * width
            self.branch = nn.Sequential(
                ConvNorm(inputs, width, 1, 1, nn.ReLU),
                ConvNorm(width, width, 3, stride, nn.ReLU),
                ConvNorm(width, self.outputs),
            )
        else:
            self.outputs = width
            self.branch = nn.Sequential(
                ConvNorm(inputs, width, 3, stride, nn.ReLU), ConvNorm(width, width, 3)
            )

        pools = config.variant_d and stride == 2
        projects = stride == 2 or inputs != self.outputs or (first and config.variant_d)
        self.pool = nn.AvgPool2d(2, ceil_mode=True) if pools else nn.Identity()
        self.shortcut = (
            ConvNorm(inputs, self.outputs, 1, 1 if pools else stride) if projects else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = (self.branch(x) + self.shortcut(self.pool(x))).relu()
        return total


class ResNet(nn.Module):
    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        if config.variant_d:
            self.stem = nn.Sequential(
                ConvNorm(3, 32, 3, 2, nn.ReLU),
                ConvNorm(32, 32, 3, 1, nn.ReLU),
                ConvNorm(32, 64, 3, 1, nn.ReLU),
            )
        else:
            self.stem = nn.Sequential(ConvNorm(3, 64, 7, 2, nn.ReLU))
        self.pool: nn.Module = nn.MaxPool2d(3, 2, 1)

        self.stages = nn.ModuleList()
        channels = 64
        for stage, (depth, width) in enumerate(zip(config.depths, config.widths, strict=True)):
            blocks = []
            for index in range(depth):
                stride = 2 if stage > 0 and index == 0 else 1
                blocks.append(ResidualBlock(config, channels, width, stride, first=index == 0))
                channels = blocks[-1].outputs
            self.stages.append(nn.Sequential(*blocks))

    def forward(self, frames: Tensor) -> list[Tensor]:
        """The maps at strides 8, 16 and 32."""
        maps = [self.pool(self.stem(frames))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[2:]
