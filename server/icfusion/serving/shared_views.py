"""Views reach the engines through memory that a worker shares with the main process.

It is a file with no name. So it ends with its last process, even after `kill -9`, and a
container's small /dev/shm does not limit it.
"""

import ctypes
import mmap
import os
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from icfusion.errors import BusyError
from icfusion.frames.render import View
from icfusion.serving.core import Engines, Inference, Job
from icfusion.serving.link import Link

ARENA_BYTES = 4 << 30
"""Of addresses. Only the pages that have been used take memory."""

_BYTES_A_PIXEL = 4  # red, green, blue and thermal
_CLOSE_ON_EXEC = 1


def shared_file(size: int) -> int:
    # The portable builds of Python, such as uv's, have no `os.memfd_create`.
    descriptor: int = ctypes.CDLL(None).memfd_create(b"icfusion", _CLOSE_ON_EXEC)
    os.ftruncate(descriptor, size)
    return descriptor


def _view_at(arena: mmap.mmap, start: int, shape: tuple[int, ...]) -> View:
    rgb = np.ndarray((*shape, 3), np.uint8, arena, start)
    return View(rgb, np.ndarray(shape, np.uint8, arena, start + rgb.nbytes))


class ViewSender:
    """A worker's engines."""

    def __init__(self, link: Link, arena: mmap.mmap) -> None:
        self._link, self._arena = link, arena
        self._used = 0
        self._free: defaultdict[int, list[int]] = defaultdict(list)
        """The starts of unused places, by their size. The last is likeliest to be in a cache."""

    async def run(self, job: Job) -> Inference:
        shape, starts = job.views[0].ir.shape, list[int]()
        size = _BYTES_A_PIXEL * job.views[0].ir.size
        try:
            for view in job.views:
                starts.append(self._place(size))
                shared = _view_at(self._arena, starts[-1], shape)
                shared.rgb[...], shared.ir[...] = view
            inference: Inference = await self._link.call(
                "views", "run", job.model_id, job.lane, starts, shape
            )
            return inference
        finally:
            # An engine may still be reading a cancelled job's place, but its answer is dropped.
            self._free[size] += starts

    def _place(self, size: int) -> int:
        if self._free[size]:
            return self._free[size].pop()
        if self._used + size > len(self._arena):
            raise BusyError("the queue is full")
        self._used += size
        return self._used - size


class ViewReceiver(NamedTuple):
    """The main process's end, for one worker."""

    engines: Engines
    arena: mmap.mmap

    async def run(
        self, model_id: str, lane: str, starts: list[int], shape: tuple[int, ...]
    ) -> Inference:
        views = [_view_at(self.arena, start, shape) for start in starts]
        return await self.engines.run(Job(model_id, lane, views))
