"""A network on a GPU as CUDA graphs, one for each batch size, behind pinned buffers."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from icfusion.frames import InputSpec
from icfusion.runtime.engine import Batch, Outputs

Forward = Callable[[Sequence[Tensor]], Sequence[Tensor]]


class Graphs:
    """For one caller at a time. Each has a stream of its own, so several overlap on the device."""

    def __init__(
        self, forward: Forward, spec: InputSpec, sizes: Sequence[int], device: torch.device
    ) -> None:
        shape = max(sizes), spec.height, spec.width
        self._stream = torch.cuda.Stream(device)
        self._pinned = [
            torch.zeros(each, dtype=torch.uint8, pin_memory=True) for each in ((*shape, 3), shape)
        ]
        # TF32 would give FP32 the rounding of FP16.
        exact = torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False)
        with torch.cuda.stream(self._stream), exact:
            self._inputs = [frames.to(device) for frames in self._pinned]
            # One graph runs at a time, so the smaller ones can reuse the largest one's memory.
            self._pool = torch.cuda.graph_pool_handle()
            self._graphs = {size: self._record(forward, size) for size in sorted(sizes)[::-1]}

    def run(self, rgb: Batch, ir: Batch) -> Outputs:
        count = len(rgb)
        # Spare slots hold earlier frames, whose answers are not fetched.
        graph, results = self._graphs[min(size for size in self._graphs if size >= count)]
        with torch.cuda.stream(self._stream):
            for frames, pinned, slots in zip((rgb, ir), self._pinned, self._inputs, strict=True):
                np.stack(list(frames), out=pinned.numpy()[:count])
                slots[:count].copy_(pinned[:count], non_blocking=True)
            graph.replay()
            return Outputs(*(result[:count].cpu().numpy() for result in results))

    def _record(self, forward: Forward, size: int) -> tuple[torch.cuda.CUDAGraph, Sequence[Tensor]]:
        graph, inputs = torch.cuda.CUDAGraph(), [slots[:size] for slots in self._inputs]
        forward(inputs)  # chooses kernels, which a capture forbids
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            return graph, forward(inputs)
