"""Making a model's probe: its answer to known frames, and what each precision does to that."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from icfusion.frames import InputSpec, prepare
from icfusion.runtime.engine import Frames, Outputs, Precision
from icfusion.runtime.probe import SHRINK, Probe, deviation, enlarged
from icfusion.sample import sample_pair
from icfusion_model.network import ICFusion
from icfusion_model.rewrites import for_inference
from icfusion_model.serving import Served

MARGIN = 3.0
"""Engines fuse and order their sums differently, and must not fail for that."""

_FP32_BITS = 24
_SIGNIFICANT_BITS: dict[Precision, int] = {"fp32": 17, "fp16": 11, "bf16": 8}
"""Of the bits that FP32 has, sums of thousands of terms, and Winograd kernels, lose several."""


def make_probe(
    network: ICFusion, spec: InputSpec, precisions: Iterable[Precision] = _SIGNIFICANT_BITS
) -> Probe:
    rgb, ir = _small_frames(spec)
    frames = enlarged(rgb), enlarged(ir)
    answer = run_on_cpu(Served(network), *frames)
    tolerances = {
        precision: MARGIN * deviation(run_on_cpu(_rounding(network, precision), *frames), answer)
        for precision in precisions
    }
    return Probe(rgb=rgb, ir=ir, scores=answer.scores, boxes=answer.boxes, tolerances=tolerances)


@torch.no_grad()
def run_on_cpu(served: nn.Module, rgb: Frames, ir: Frames) -> Outputs:
    scores, boxes = served(torch.tensor(rgb), torch.tensor(ir))
    return Outputs(scores.numpy(), boxes.numpy())


def _small_frames(spec: InputSpec) -> tuple[Frames, Frames]:
    """The sample, and a patchwork of it, so that an engine that mixes up its slots shows."""
    pair = prepare(*sample_pair(), spec)
    size = spec.width // SHRINK, spec.height // SHRINK
    stacks = []
    for frame in (pair.rgb, pair.ir):
        near = frame[spec.height // 3 :, ::-1]
        patchwork = np.vstack([near, np.hstack([near[::2, ::2], near[::2, ::-2]])])
        views = [
            cv2.resize(view, size, interpolation=cv2.INTER_AREA) for view in (frame, patchwork)
        ]
        stacks.append(np.array(views, np.uint8))
    return stacks[0], stacks[1]


def _rounding(network: ICFusion, precision: Precision) -> nn.Module:
    """A copy that rounds its weights and each layer's result, on any processor."""
    step = 1 << (_FP32_BITS - _SIGNIFICANT_BITS[precision])

    def rounded(values: Tensor) -> Tensor:
        """On the bits themselves, which is many times as fast as by `frexp` and `ldexp`."""
        return (values.view(torch.int32) + step // 2).bitwise_and_(-step).view(torch.float32)

    def round_result(_layer: nn.Module, _inputs: Any, result: Tensor) -> Tensor:
        return rounded(result)

    # Engines round the weights after the norms have been folded into them.
    rough = for_inference(network)
    for layer in rough.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.weight.data = rounded(layer.weight.data)
            layer.register_forward_hook(round_result)
    return rough
