"""The PyTorch back end, which serves a checkpoint as it is."""

from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import torch
from torch import Tensor, nn

from icfusion.errors import BackendError, ConfigError
from icfusion.frames import InputSpec
from icfusion.runtime.engine import Batch, Choice, Outputs, Precision
from icfusion.runtime.loading import LoadedModel, first_sound, parse_device
from icfusion.runtime.model_file import content_id
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.network import ICFusion
from icfusion_model.probing import make_probe
from icfusion_model.rewrites import for_inference
from icfusion_model.torch_graphs import Graphs
from icfusion_model.training.optimizer import half_type

_HALF_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
_GPU_BATCH_SIZES = (1, 4, 8, 16, 32)
_GPU_CALLERS = 2  # one copies its frames while the other computes


class TorchEngine:
    def __init__(self, network: ICFusion, spec: InputSpec, choice: Choice) -> None:
        self._device = torch.device(choice.device)
        self._half = _HALF_TYPES.get(choice.precision)
        self._served = for_inference(network).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for module in self._served.modules():
            if self._half and isinstance(module, nn.Conv2d):
                module.to(self._half)  # or autocast would, in every call
        on_gpu = choice.device != "cpu"
        self.batch_sizes = _GPU_BATCH_SIZES if on_gpu else (1,)
        self.callers = _GPU_CALLERS if on_gpu else 1
        self._graphs: SimpleQueue[Graphs] = SimpleQueue()
        for _ in range(self.callers if on_gpu else 0):
            self._graphs.put(Graphs(self._forward, spec, self.batch_sizes, self._device))

    def run(self, rgb: Batch, ir: Batch) -> Outputs:
        if self._device.type == "cpu":
            frames = [torch.from_numpy(np.array(each)) for each in (rgb, ir)]
            return Outputs(*(result.numpy() for result in self._forward(frames)))
        graphs = self._graphs.get()
        try:
            return graphs.run(rgb, ir)
        finally:
            self._graphs.put(graphs)

    @torch.no_grad()
    def _forward(self, frames: Sequence[Tensor]) -> Sequence[Tensor]:
        # Autocast's cache would free, after a capture, weights that the graph still reads.
        with torch.autocast(self._device.type, self._half, bool(self._half), cache_enabled=False):
            return tuple(self._served(*frames))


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
        lambda choice: TorchEngine(network, description.input, choice),
        make_probe(network, description.input, precisions),
        description,
        content_id(path.read_bytes()),
    )
