"""The PyTorch back end, which serves a checkpoint as it is."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from icfusion.errors import BackendError, ConfigError
from icfusion.runtime.engine import Batch, Choice, Outputs, Precision
from icfusion.runtime.loading import LoadedModel, first_sound, parse_device
from icfusion.runtime.model_file import content_id
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.network import ICFusion
from icfusion_model.probing import make_probe
from icfusion_model.rewrites import for_inference
from icfusion_model.training.optimizer import half_type

_HALF_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}


class TorchEngine:
    def __init__(self, network: ICFusion, choice: Choice) -> None:
        self._device = torch.device(choice.device)
        self._half = _HALF_TYPES.get(choice.precision)
        self._served = for_inference(network).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.batch_sizes = (1,) if choice.device == "cpu" else (1, 4, 8, 16)
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, list[Tensor], Sequence[Tensor]]] = {}

    @torch.no_grad()
    def run(self, rgb: Batch, ir: Batch) -> Outputs:
        frames = [torch.from_numpy(np.array(each)) for each in (rgb, ir)]
        results = self._forward(frames) if self._device.type == "cpu" else self._replay(frames)
        return Outputs(*(result[: len(rgb)].cpu().numpy() for result in results))

    def _forward(self, frames: list[Tensor]) -> Sequence[Tensor]:
        # Autocast's cache would free, after a capture, weights that the graph still reads.
        with torch.autocast(self._device.type, self._half, bool(self._half), cache_enabled=False):
            return tuple(self._served(*frames))

    def _replay(self, frames: list[Tensor]) -> Sequence[Tensor]:
        count = len(frames[0])
        size = min(size for size in self.batch_sizes if size >= count)
        with torch.cuda.device(self._device):
            if size not in self._graphs:
                self._record(
                    [f.new_zeros((size, *f.shape[1:]), device=self._device) for f in frames]
                )
            graph, inputs, results = self._graphs[size]
            for slots, given in zip(inputs, frames, strict=True):
                slots[:count].copy_(given)
            graph.replay()
        return results

    def _record(self, inputs: list[Tensor]) -> None:
        graph = torch.cuda.CUDAGraph()
        # TF32 would give FP32 the rounding of FP16.
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            self._forward(inputs)  # chooses kernels, which a capture forbids
            torch.cuda.synchronize()
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                results = self._forward(inputs)
        self._graphs[len(inputs[0])] = graph, inputs, results


def load_torch_model(
    path: Path | None = None,
    precision: Precision = "auto",
    device: str | None = None,
    labels: Sequence[str] | None = None,
) -> LoadedModel:
    """A checkpoint, ready for `icfusion.Detector`. Its probe comes from FP32 on the CPU."""
    device = parse_device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    if device != "cpu" and not torch.cuda.is_available():
        raise BackendError("PyTorch finds no CUDA GPU. Check the driver with nvidia-smi")
    offered: list[Precision] = ["fp32"] if device == "cpu" else ["fp16", "fp32"]
    if half_type(torch.device(device)) == torch.bfloat16:
        offered.insert(-1, "bf16")
    if precision != "auto" and precision not in offered:
        raise ConfigError(
            f"precision: torch on {device} gives {', '.join(offered)}, not {precision}"
        )
    precisions = offered if precision == "auto" else [precision]

    path = path or STARTER_CHECKPOINT
    checkpoint = load_checkpoint(path, labels)
    network, description = checkpoint.network, checkpoint.description
    return first_sound(
        [Choice("torch", device, each) for each in precisions],
        lambda choice: TorchEngine(network, choice),
        make_probe(network, description.input, precisions),
        description,
        content_id(path.read_bytes()),
    )
