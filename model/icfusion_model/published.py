"""The authors' checkpoint layout, and how its names map to ours."""

import re
from collections.abc import Mapping, Sequence

from torch import Tensor

from icfusion.frames import InputSpec

PUBLISHED_INPUT = InputSpec(width=640, height=640, thermal="keep-8-bit", resampling="pillow")
CLASS_HEAD = "decoder.enc_score_head.weight"

Rules = Sequence[tuple[str, str]]

_RULES: Rules = (
    (r"^backbone_(rgb|ir)\.", r"\1."),
    (r"\.conv1\.conv1_1\.", ".stem.0."),
    (r"\.conv1\.conv1_2\.", ".stem.1."),
    (r"\.conv1\.conv1_3\.", ".stem.2."),
    (r"\.res_layers\.(\d)\.blocks\.", r".stages.\1."),
    (r"\.branch2a\.", ".branch.0."),
    (r"\.branch2b\.", ".branch.1."),
    (r"\.branch2c\.", ".branch.2."),
    (r"\.short\.(conv\.)?(conv|norm)\.", r".shortcut.\2."),
    # Fusion
    (r"^encoder\.lks_", "fusions."),
    (r"\.msda\.dwconv_3x3\.", ".msfd.views.0."),
    (r"\.msda\.dwconv_5x5\.", ".msfd.views.1."),
    (r"\.msda\.dwconv_dilated_5x5\.", ".msfd.views.2."),
    (r"\.msda\.shuffle\.", ".msfd.mix."),
    (r"\.shuffle1\.gconv\.", ".ccsg.gate."),
    (r"\.lka\.dwconv_1\.", ".clkg.near."),
    (r"\.lka\.dwconv_2\.", ".clkg.far."),
    (r"\.shuffle2\.", ".mix."),
    (r"\.gconv_1\.", ".first."),
    (r"\.gconv_2\.", ".second."),
    # Encoder
    (r"\.input_proj\.(\d)\.0\.", r".input_proj.\1.conv."),
    (r"\.input_proj\.(\d)\.1\.", r".input_proj.\1.norm."),
    (r"\.input_proj\.", ".projections."),
    (r"^encoder\.encoder\.0\.layers\.0\.", "encoder.transformer."),
    (r"\.transformer\.norm2\.", ".transformer.feed_forward_norm."),
    (r"\.lateral_convs\.", ".laterals."),
    (r"\.fpn_blocks\.", ".top_down."),
    (r"\.downsample_convs\.", ".downsamples."),
    (r"\.pan_blocks\.", ".bottom_up."),
    (r"\.bottlenecks\.(\d)\.conv1\.", r".blocks.\1.wide."),
    (r"\.bottlenecks\.(\d)\.conv2\.", r".blocks.\1.point."),
    (r"\.conv1\.", ".entry."),
    (r"\.conv2\.", ".bypass."),
    # Transformer layers
    (r"^decoder\.decoder\.", "decoder."),
    (r"\.self_attn\.in_proj_", ".attention.qkv."),
    (r"\.self_attn\.out_proj\.", ".attention.output."),
    (r"\.cross_attn\.(?:sampling_|attention_)?([a-z]+)(?:_proj)?\.", r".sampling.\1."),
    (r"\.linear1\.", ".feed_forward.layers.0."),
    (r"\.linear2\.", ".feed_forward.layers.1."),
    (r"\.norm1\.", ".attention_norm."),
    (r"\.norm2\.", ".sampling_norm."),
    (r"\.norm3\.", ".feed_forward_norm."),
    # Heads
    (r"\.denoising_class_embed\.", ".label_embedding."),
    (r"\.query_pos_head\.", ".queries.position."),
    (r"\.enc_output\.0\.", ".queries.embed."),
    (r"\.enc_output\.1\.", ".queries.norm."),
    (r"\.enc_score_head\.", ".queries.score_head."),
    (r"\.enc_bbox_head\.", ".queries.box_head."),
    (r"\.dec_score_head\.(\d)\.", r".layers.\1.score_head."),
    (r"\.dec_bbox_head\.(\d)\.", r".layers.\1.box_head."),
)


def renamed(weights: Mapping[str, Tensor], rules: Rules) -> dict[str, Tensor]:
    """Apply each rule in turn to each name."""
    result = {}
    for name, tensor in weights.items():
        for pattern, replacement in rules:
            name = re.sub(pattern, replacement, name)
        result[name] = tensor
    return result


def from_published(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return renamed(weights, _RULES)
