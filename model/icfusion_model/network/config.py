"""The sizes that tell one IC-Fusion network from another, and the two presets."""

from typing import Literal

from icfusion._values import Value

STRIDES = (8, 16, 32)


class BackboneConfig(Value):
    depths: tuple[int, int, int, int]
    widths: tuple[int, int, int, int] = (64, 128, 256, 512)
    bottleneck: bool = False
    variant_d: bool = True
    """A stem of three 3x3 convolutions, and shortcuts that pool instead of striding."""

    @property
    def channels(self) -> tuple[int, ...]:
        """Channels at each of `STRIDES`."""
        return tuple(width * (4 if self.bottleneck else 1) for width in self.widths[1:])


class NetworkConfig(Value):
    rgb: BackboneConfig
    ir: BackboneConfig
    msfd_groups: int
    gate_groups: int
    width: int
    heads: int
    feed_forward: int
    csp_depth: int
    decoder_layers: int
    queries: int
    query_source: Literal["tokens", "dense"]
    """`tokens` is RT-DETR's choice of queries. `dense` starts from a one-stage detector's boxes."""
    silent_repeats: bool = False
    """Whether `dense` queries that repeat a better one's box score nothing.

    Weights depend on it, so a checkpoint that does not name it was trained without.
    """


PRESETS = {
    "paper": NetworkConfig(
        rgb=BackboneConfig(depths=(2, 2, 2, 2)),
        ir=BackboneConfig(depths=(3, 4, 6, 3), bottleneck=True),
        msfd_groups=16,
        gate_groups=64,
        width=256,
        heads=8,
        feed_forward=1024,
        csp_depth=3,
        decoder_layers=6,
        queries=300,
        query_source="tokens",
    ),
    "starter": NetworkConfig(
        rgb=BackboneConfig(depths=(1, 1, 1, 1), widths=(64, 128, 256, 48), variant_d=False),
        ir=BackboneConfig(depths=(2, 2, 2, 1), widths=(64, 128, 256, 192), variant_d=False),
        msfd_groups=2,
        gate_groups=8,
        width=96,
        heads=6,
        feed_forward=256,
        csp_depth=2,
        decoder_layers=2,
        queries=100,
        query_source="dense",
        silent_repeats=True,
    ),
}
