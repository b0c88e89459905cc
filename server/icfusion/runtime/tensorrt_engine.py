"""TensorRT: pinned buffers, and one CUDA graph for each batch size."""

import logging
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np
import tensorrt as trt

from icfusion import __version__
from icfusion.errors import BackendError
from icfusion.runtime.cuda import Buffer, Gpu, Stream
from icfusion.runtime.engine import INPUTS, OUTPUTS, Batch, Choice, Outputs
from icfusion.runtime.model_file import ModelFile
from icfusion.runtime.plan_cache import cached_plan, plan_path
from icfusion.runtime.tensorrt_build import BATCH_SIZES, build_plan, logger_of

log = logging.getLogger(__name__)


class _Staging:
    """Where one caller's frames reach the device while another's are being computed."""

    def __init__(self, shapes: dict[str, tuple[int, ...]], cleanup: ExitStack) -> None:
        self.buffers = {name: Buffer(shapes[name], np.uint8, cleanup) for name in INPUTS}
        self._stream = Stream(cleanup)

    def load(self, rgb: Batch, ir: Batch) -> None:
        for buffer, frames in zip(self.buffers.values(), (rgb, ir), strict=True):
            np.stack(list(frames), out=buffer.host[: len(frames)])
            self._stream.upload(buffer, len(frames))
        self._stream.wait()


class TensorRtEngine:
    batch_sizes = BATCH_SIZES
    callers = 2

    def __init__(self, model: ModelFile, choice: Choice) -> None:
        self._gpu = Gpu(choice.gpu_index)
        self._gpu.select()
        self._runtime = trt.Runtime(logger_of(trt))
        self._engine = self._load(model, choice)

        cleanup = ExitStack()
        weakref.finalize(self, cleanup.close)
        self._stream = Stream(cleanup)
        spec, probe, most = model.metadata.description.input, model.metadata.probe, BATCH_SIZES[-1]
        self._buffers = {
            "rgb": Buffer((most, spec.height, spec.width, 3), np.uint8, cleanup),
            "ir": Buffer((most, spec.height, spec.width), np.uint8, cleanup),
            "scores": Buffer((most, *probe.scores.shape[1:]), np.float32, cleanup),
            "boxes": Buffer((most, *probe.boxes.shape[1:]), np.float32, cleanup),
        }
        # A graph refers to its context's memory and shapes, so each keeps a context to itself.
        # By default each would reserve the memory of the largest batch.
        as_needed = trt.ExecutionContextAllocationStrategy.ON_PROFILE_CHANGE
        self._contexts = [self._engine.create_execution_context(as_needed) for _ in BATCH_SIZES]
        self._launches = {size: self._record(index, size) for index, size in enumerate(BATCH_SIZES)}
        self._computing = threading.Lock()
        self._stagings: SimpleQueue[_Staging] = SimpleQueue()
        for _ in range(self.callers):
            self._stagings.put(_Staging({n: self._buffers[n].host.shape for n in INPUTS}, cleanup))

    def run(self, rgb: Batch, ir: Batch) -> Outputs:
        self._gpu.select()
        staging = self._stagings.get()
        try:
            staging.load(rgb, ir)
            with self._computing:
                return self._compute(staging, len(rgb))
        finally:
            self._stagings.put(staging)

    def _compute(self, staging: _Staging, count: int) -> Outputs:
        for name, buffer in staging.buffers.items():
            self._stream.copy(buffer, self._buffers[name], count)
        # Spare slots hold earlier frames, whose answers are not fetched.
        self._launches[min(size for size in BATCH_SIZES if size >= count)]()
        for name in OUTPUTS:
            self._stream.download(self._buffers[name], count)
        self._stream.wait()
        return Outputs(*(self._buffers[name].host[:count].copy() for name in OUTPUTS))

    def _load(self, model: ModelFile, choice: Choice) -> Any:
        path = plan_path(model.id, self._gpu.model, trt.__version__, choice.precision, __version__)
        build = partial(build_plan, trt, model, choice.precision)
        was_cached = path.exists()
        engine = self._runtime.deserialize_cuda_engine(cached_plan(path, build))
        if engine is None and was_cached:
            log.warning("TensorRT refuses %s, so it will be built again", path)
            path.unlink()
            engine = self._runtime.deserialize_cuda_engine(cached_plan(path, build))
        if engine is None:
            raise BackendError("TensorRT cannot load the engine that it built")
        log.info("TensorRT engine for %s: %s", self._gpu.model, path)
        return engine

    def _record(self, profile: int, size: int) -> Callable[[], None]:
        context, stream = self._contexts[profile], self._stream
        if context is None:
            raise BackendError("TensorRT cannot make a context. The GPU may be out of memory")
        _require(context.set_optimization_profile_async(profile, stream.handle), "choose a profile")
        for name in INPUTS:
            buffer = self._buffers[name]
            _require(context.set_input_shape(name, buffer.host[:size].shape), f"shape {name}")
            stream.upload(buffer, size)
        for name, buffer in self._buffers.items():
            _require(context.set_tensor_address(name, buffer.address), f"bind {name}")
        return stream.record(lambda: _require(context.execute_async_v3(stream.handle), "run"))


def _require(succeeded: bool, action: str) -> None:
    if not succeeded:
        raise BackendError(f"TensorRT could not {action}; its log above has the cause")
