"""Prepared frames, kept once for all of a loader's processes."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil
import torch

from icfusion.frames import InputSpec, prepare
from icfusion_model.data.dataset import Dataset
from icfusion_model.data.views import View

_DETAIL = 1.25  # frames are kept larger than they are served, since views magnify them
_SHARE_OF_MEMORY = 0.25
_SHARED_MEMORY = Path("/dev/shm")
_EVERYWHERE = (-100.0, -100.0, 100.0, 100.0)


class FrameCache:
    """The examples of several data sets, numbered through, each as a view of its whole frame."""

    def __init__(self, datasets: Sequence[Dataset], spec: InputSpec, processes: int = 1) -> None:
        """`processes` is how many caches this machine's memory has to hold."""
        self.served_size = np.array([spec.width, spec.height])
        width, height = (self.served_size * _DETAIL).astype(int).tolist()
        self._spec = spec.model_copy(
            update={"width": width, "height": height, "optional_sensors": ("rgb", "ir")}
        )
        self.examples = [example for dataset in datasets for example in dataset.examples]
        self._profiles = [dataset.profile for dataset in datasets for _ in dataset.examples]
        # Frames are drawn at random, so no order of eviction would beat keeping the first ones.
        count = min(len(self.examples), int(_room() / processes) // (4 * width * height))
        self._rgb = torch.empty((count, height, width, 3), dtype=torch.uint8)
        self._ir = torch.empty((count, height, width), dtype=torch.uint8)
        # Whether each is filled, and whether its RGB and thermal frames are usable. Tensors move
        # to shared memory when they are handed to a loader's process.
        self._flags = torch.zeros((count, 3), dtype=torch.bool)

    def __getitem__(self, index: int) -> View:
        example = self.examples[index]
        if index < len(self._flags) and self._flags[index, 0]:
            frames = self._rgb[index].numpy(), self._ir[index].numpy()
            usable = self._flags[index, 1:].tolist()
        else:
            pair = prepare(example.rgb, example.ir, self._spec, self._profiles[index])
            frames, usable = (pair.rgb, pair.ir), [pair.statuses[s] == "ok" for s in ("rgb", "ir")]
            if index < len(self._flags):
                for store, frame, kept in zip((self._rgb, self._ir), frames, usable, strict=True):
                    if kept:
                        store[index].numpy()[:] = frame
                self._flags[index, 1:] = torch.tensor(usable)
                self._flags[index, 0] = True  # last, since another process may be reading

        regions = example.crowds + [(number, _EVERYWHERE) for number in sorted(example.unlabelled)]
        classes = np.array([*example.classes, *(number for number, _ in regions)], np.int64)
        return View(
            frames[0] if usable[0] else None,
            frames[1] if usable[1] else None,
            np.vstack([example.corners, *(corners for _, corners in regions)]),
            classes,
            np.arange(len(classes)) >= len(example.classes),
        )


def _room() -> float:
    room = _SHARE_OF_MEMORY * float(psutil.virtual_memory().total)
    if torch.cuda.is_available() and _SHARED_MEMORY.exists():
        # A container may have little, and the batches pass through it too.
        return min(room, shutil.disk_usage(_SHARED_MEMORY).free / 2)
    return room
