"""The engine's own logic, over a pretend GPU: host memory, lazy streams, and ONNX Runtime.

This cannot show that NVIDIA's libraries behave like their stand-ins. test_gpu.py does.
"""

import ctypes
import gc
import importlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from icfusion.errors import BackendError
from icfusion.runtime.engine import Choice
from icfusion.runtime.model_file import STARTER, read_model_file
from icfusion.runtime.onnxruntime_engine import OnnxRuntimeEngine

cudart = pytest.importorskip("cuda.bindings.runtime")
MODEL = read_model_file(STARTER)


class PretendCuda:
    def __init__(self):
        self.memory, self.queued, self.captured = {}, [], None

    def enqueue(self, stream, work):
        (self.queued[stream] if self.captured is None else self.captured).append(work)

    def cudaStreamCreateWithFlags(self, flags):
        self.queued.append([])
        return len(self.queued) - 1

    def cudaGetDeviceCount(self):
        return 1

    def cudaGetDeviceProperties(self, index):
        return SimpleNamespace(name=b"Pretend\0\0", major=9, minor=0)

    def cudaMalloc(self, size):
        block = ctypes.create_string_buffer(size)
        self.memory[ctypes.addressof(block)] = block
        return ctypes.addressof(block)

    def cudaFree(self, address):
        del self.memory[address]

    cudaMallocHost, cudaFreeHost = cudaMalloc, cudaFree

    def cudaMemcpyAsync(self, target, source, size, kind, stream):
        self.enqueue(stream, lambda: ctypes.memmove(target, source, size))

    def cudaStreamSynchronize(self, stream):
        while self.queued[stream]:
            self.queued[stream].pop(0)()

    def cudaStreamBeginCapture(self, stream, mode):
        self.captured = []

    def cudaStreamEndCapture(self, stream):
        graph, self.captured = self.captured, None
        return graph

    def cudaGraphInstantiate(self, graph, flags):
        return graph

    def cudaGraphLaunch(self, graph, stream):
        self.queued[stream] += graph

    def _nothing(self, _):
        return 1

    cudaSetDevice = cudaStreamDestroy = _nothing
    cudaGraphDestroy = cudaGraphExecDestroy = _nothing


class PretendContext:
    def __init__(self, gpu, network):
        self.gpu, self.network, self.shapes, self.addresses = gpu, network, {}, {}

    def set_optimization_profile_async(self, profile, stream):
        self.size = (1, 4, 8)[profile]
        return True

    def set_input_shape(self, name, shape):
        self.shapes[name] = shape
        return shape[0] == self.size

    def set_tensor_address(self, name, address):
        self.addresses[name] = address
        return True

    def execute_async_v3(self, stream):
        self.gpu.enqueue(stream, self._compute)
        return True

    def _compute(self):
        blocks = {name: self.gpu.memory[address] for name, address in self.addresses.items()}
        frames = [np.ndarray(self.shapes[name], np.uint8, blocks[name]) for name in ("rgb", "ir")]
        for name, result in self.network.run(*frames)._asdict().items():
            np.ndarray(result.shape, np.float32, blocks[name])[:] = result


@pytest.fixture
def pretend(monkeypatch, tmp_path):
    gpu, builds = PretendCuda(), []
    for name in filter(lambda name: name.startswith("cuda"), dir(gpu)):

        def call(*arguments, name=name):
            return cudart.cudaError_t.cudaSuccess, getattr(gpu, name)(*arguments)

        monkeypatch.setattr(cudart, name, call)  # fails if the real bindings lack the name

    network = OnnxRuntimeEngine(MODEL, Choice("onnxruntime", "cpu", "fp32"))

    def create_execution_context(strategy):
        assert strategy.name == "ON_PROFILE_CHANGE"  # and not the largest profile's memory
        return PretendContext(gpu, network)

    loaded = SimpleNamespace(create_execution_context=create_execution_context)
    runtime = SimpleNamespace(deserialize_cuda_engine=lambda plan: loaded)
    monkeypatch.setitem(sys.modules, "tensorrt", pytest.importorskip("tensorrt_rtx"))
    monkeypatch.setenv("ICFUSION_CACHE_DIR", str(tmp_path))
    module = importlib.import_module("icfusion.runtime.tensorrt_engine")
    monkeypatch.setattr(module.trt, "Runtime", lambda _: runtime)
    monkeypatch.setattr(module, "build_plan", lambda *_: builds.append(1) or b"plan")
    yield SimpleNamespace(engine=module.TensorRtEngine, gpu=gpu, builds=builds)
    del sys.modules[module.__name__]


def test_padded_batches_get_their_own_answers_and_memory_is_freed(pretend):
    engine = pretend.engine(MODEL, Choice("tensorrt", "cuda:0", "fp16"))
    probe = MODEL.metadata.probe
    first = engine.run(*(frames[:1] for frames in probe.frames()))
    kept = first.boxes.copy()
    engine.batch_sizes = (1, 3)
    assert probe.check(engine, "fp32") < probe.tolerances["fp32"]
    assert np.array_equal(first.boxes, kept)
    assert pretend.builds == [1]

    def answer(slot, engine=engine):
        return engine.run(*(frames[slot, None] for frames in probe.frames())).boxes

    with ThreadPoolExecutor(engine.callers) as pool:
        assert np.array_equal(list(pool.map(answer, [0, 1] * 3)), [kept, answer(1)] * 3)
    del engine, answer
    gc.collect()
    assert not pretend.gpu.memory


def test_the_real_tensorrt_has_every_method_that_is_pretended():
    context = pytest.importorskip("tensorrt_rtx").IExecutionContext
    assert all(hasattr(context, name) for name in vars(PretendContext) if name[0] != "_")


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine without a GPU")
def test_the_real_cuda_runtime_says_what_is_missing():
    from icfusion.runtime.cuda import Gpu

    with pytest.raises(BackendError, match="no working NVIDIA GPU"):
        Gpu(0)


def test_a_driver_that_is_too_old_is_named(monkeypatch):
    from icfusion.runtime.cuda import gpu_count

    status = cudart.cudaError_t
    refusal = status.cudaErrorInsufficientDriver, 0
    monkeypatch.setattr(cudart, "cudaGetDeviceCount", lambda: refusal)
    monkeypatch.setattr(cudart, "cudaDriverGetVersion", lambda: (status.cudaSuccess, 12020))
    with pytest.raises(BackendError, match=r"driver is for CUDA 12.* 580 .*`gpu-cu12`"):
        gpu_count()
