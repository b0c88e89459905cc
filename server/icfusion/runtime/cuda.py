"""The little of the CUDA runtime that an engine needs: a stream, buffers and graphs."""

import ctypes
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from cuda.bindings import runtime as cudart
from numpy.typing import DTypeLike

from icfusion.errors import BackendError
from icfusion.runtime.drivers import driver_remedy

_A_MAJOR_VERSION = 1000  # CUDA writes 12.4 as 12040


def _call(function: Callable[..., tuple[Any, ...]], *arguments: Any) -> Any:
    status, *results = function(*arguments)
    if status != cudart.cudaError_t.cudaSuccess:
        raise BackendError(f"{function.__name__} failed: {status.name}")
    return results[0] if results else None


def gpu_count() -> int:
    try:
        return int(_call(cudart.cudaGetDeviceCount))
    except (BackendError, RuntimeError) as error:
        raise BackendError(f"no working NVIDIA GPU ({error}). {_remedy()}") from error


def _remedy() -> str:
    driver = 0
    with suppress(BackendError, RuntimeError):
        driver = _call(cudart.cudaDriverGetVersion) // _A_MAJOR_VERSION
    needed = cudart.CUDART_VERSION // _A_MAJOR_VERSION
    if 0 < driver < needed:
        return (
            f"NVIDIA's driver is for CUDA {driver}, and this install is for CUDA {needed}. "
            f"{driver_remedy(needed, driver)}"
        )
    return "Check the driver with nvidia-smi, and start a container with --gpus all"


class Gpu:
    def __init__(self, index: int) -> None:
        if index >= (count := gpu_count()):
            raise BackendError(f"there is no GPU {index}: this machine has {count}")
        self.index = index
        properties = _call(cudart.cudaGetDeviceProperties, index)
        name = properties.name.rstrip(b"\0").decode()
        self.model = f"{name} sm{properties.major}{properties.minor}"

    def select(self) -> None:
        """Each thread has a current device of its own."""
        _call(cudart.cudaSetDevice, self.index)


class Buffer:
    """Device memory, and a pinned array on the host that can be copied without waiting."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, cleanup: ExitStack) -> None:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        self.address = int(_call(cudart.cudaMalloc, size))
        cleanup.callback(cudart.cudaFree, self.address)
        pinned = int(_call(cudart.cudaMallocHost, size))
        cleanup.callback(cudart.cudaFreeHost, pinned)
        memory = memoryview((ctypes.c_byte * size).from_address(pinned))
        self.host = np.ndarray(shape, dtype, memory)
        self.host.fill(0)


class Stream:
    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._stream = _call(cudart.cudaStreamCreateWithFlags, cudart.cudaStreamNonBlocking)
        cleanup.callback(cudart.cudaStreamDestroy, self._stream)
        self.handle = int(self._stream)

    def upload(self, buffer: Buffer, rows: int) -> None:
        self._move(buffer.address, buffer.host.ctypes.data, buffer.host[:rows].nbytes)

    def download(self, buffer: Buffer, rows: int) -> None:
        self._move(buffer.host.ctypes.data, buffer.address, buffer.host[:rows].nbytes)

    def copy(self, source: Buffer, target: Buffer, rows: int) -> None:
        """Within the device."""
        self._move(target.address, source.address, source.host[:rows].nbytes)

    def _move(self, target: int, source: int, size: int) -> None:
        by_address = cudart.cudaMemcpyKind.cudaMemcpyDefault
        _call(cudart.cudaMemcpyAsync, target, source, size, by_address, self._stream)

    def wait(self) -> None:
        _call(cudart.cudaStreamSynchronize, self._stream)

    def record(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """Capture the work as a CUDA graph, and return what launches it again in one call."""
        enqueue()  # the first run allocates, which a capture forbids
        self.wait()
        mode = cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        _call(cudart.cudaStreamBeginCapture, self._stream, mode)
        try:
            enqueue()
        finally:
            graph = _call(cudart.cudaStreamEndCapture, self._stream)
        self._cleanup.callback(cudart.cudaGraphDestroy, graph)
        runnable = _call(cudart.cudaGraphInstantiate, graph, 0)
        self._cleanup.callback(cudart.cudaGraphExecDestroy, runnable)
        return lambda: _call(cudart.cudaGraphLaunch, runnable, self._stream)
