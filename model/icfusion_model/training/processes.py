"""This process's place among those that `torchrun` started."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import torch
from torch import distributed

from icfusion.errors import ConfigError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h
_KEPT_BYTES = 2**31 - 1


class Process(NamedTuple):
    device: torch.device
    rank: int = 0
    total: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone scores, and reads and writes the run's folder."""
        return self.rank == 0

    def from_leader[T](self, value: T) -> T:
        shared = [value]
        if self.total > 1:
            distributed.broadcast_object_list(shared)
        return shared[0]


@contextmanager
def joined(device_name: str | None) -> Iterator[Process]:
    try:
        device = torch.device(device_name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError as error:
        raise ConfigError(f"device: expected cpu, cuda or cuda:N, got {device_name!r}") from error
    if device.type == "cuda":
        if not torch.cuda.is_available():
            raise ConfigError("device: PyTorch finds no CUDA GPU here")
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", device.index or 0)))
        torch.cuda.set_device(device)
    elif platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()
    if not distributed.is_torchelastic_launched():
        yield Process(device)
        return
    # The others wait while the leader scores a validation set of any size.
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(hours=2))
    try:
        yield Process(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _keep_freed_memory() -> None:
    """Otherwise every step hands its maps back to the kernel, and the next faults them in again."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
