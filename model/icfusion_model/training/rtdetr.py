"""A COCO-trained RT-DETR-R50 from the Hugging Face Hub, as the thermal half of IC-Fusion."""

import json

import torch
from safetensors.torch import load_file

from icfusion.errors import ModelError
from icfusion_model.network import PRESETS, ICFusion
from icfusion_model.network.fusion import Fusion
from icfusion_model.network.layers import start_at
from icfusion_model.published import Rules, from_published, renamed
from icfusion_model.training.pretrained import hub_file

# The names in the files of `transformers`, to the authors'.
_RULES: Rules = (
    (r"^model\.", ""),
    (r"^backbone\.model\.embedder\.embedder\.", "ir.stem."),
    (r"^backbone\.model\.encoder\.stages\.(\d)\.layers\.", r"ir.stages.\1."),
    (r"\.layer\.", ".branch."),
    (r"\.shortcut\.1\.", ".shortcut."),
    (r"\.convolution\.", ".conv."),
    (r"\.normalization\.", ".norm."),
    (r"^(encoder|decoder)_input_proj\.", r"\1.input_proj."),
    (r"^(enc_|denoising_)", r"decoder.\1"),
    (r"^(decoder\.)?class_embed\.", "decoder.dec_score_head."),
    (r"^(decoder\.)?bbox_embed\.", "decoder.dec_bbox_head."),
    (r"\.self_attn_layer_norm\.", ".attention_norm."),
    (r"\.encoder_attn_layer_norm\.", ".sampling_norm."),
    (r"\.final_layer_norm\.", ".feed_forward_norm."),
    (r"\.encoder_attn\.", ".cross_attn."),
    (r"\.fc(\d)\.", r".linear\1."),
)


def load_rtdetr(source: str) -> tuple[ICFusion, list[str]]:
    """The network and its labels. Until it is trained, it does not depend on the RGB frame."""
    settings = json.loads(hub_file(source, "config.json").read_bytes())
    if settings.get("model_type") != "rt_detr":
        raise ModelError(f"{source} is not an RT-DETR of the first version")
    labels = [settings["id2label"][str(number)] for number in range(len(settings["id2label"]))]

    weights = renamed(load_file(hub_file(source, "model.safetensors")), _RULES)
    for name in [name for name in weights if ".q_proj." in name]:
        parts = [weights.pop(name.replace(".q_proj.", f".{part}_proj.")) for part in "qkv"]
        weights[name.replace("q_proj.", "in_proj_")] = torch.cat(parts)
    weights = from_published(weights)

    network = ICFusion(PRESETS["paper"], len(labels))
    for name, own in network.state_dict().items():
        if name.startswith(("rgb.", "fusions.")) or name.endswith("num_batches_tracked"):
            continue
        if name not in weights or weights[name].shape != own.shape:
            raise ModelError(f"{source} is not an RT-DETR-R50: it has nothing that fits {name}")
        own.copy_(weights[name])
    for fusion in network.fusions:
        assert isinstance(fusion, Fusion)
        start_at(fusion.msfd.mix.second)
    return network, labels
