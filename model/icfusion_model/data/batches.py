"""Training batches. Each depends only on the seed and its number, so a run resumes exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader

from icfusion.frames.geometry import Region
from icfusion.frames.names import Sensor
from icfusion_model.data import views
from icfusion_model.data.augment import Augmentation, disturbed, log_uniform
from icfusion_model.data.cache import FrameCache
from icfusion_model.data.sets import TrainingSet
from icfusion_model.data.views import View, Window
from icfusion_model.network.boxes import from_corners

NONE = -1
"""In place of a class or an index."""

_MOST_TILT_DEGREES = 14
_MOSAIC_CENTRE = (0.3, 0.7)  # of each side

Size = tuple[int, int]


class Boxes(NamedTuple):
    """Those of a batch's frames, padded to one length."""

    boxes: Tensor
    """(batch, n, 4): centre and size, as fractions of the frame"""
    classes: Tensor
    """(batch, n); `NONE` marks padding"""

    @classmethod
    def padded(cls, frames: Sequence[tuple[NDArray[np.floating], NDArray[np.int64]]]) -> Boxes:
        """From each frame's corners and classes."""
        shape = len(frames), max(1, *(len(classes) for _, classes in frames))
        corners, numbers = np.zeros((*shape, 4), np.float32), np.full(shape, NONE)
        for slot, (own, classes) in enumerate(frames):
            corners[slot, : len(own)], numbers[slot, : len(own)] = own, classes
        return cls(from_corners(torch.from_numpy(corners)), torch.from_numpy(numbers))

    @property
    def real(self) -> Tensor:
        return self.classes != NONE

    def to(self, device: torch.device) -> Boxes:
        return Boxes(*(part.to(device, non_blocking=True) for part in self))


class Batch(NamedTuple):
    rgb: Tensor
    """(batch, height, width, 3)"""
    ir: Tensor
    """(batch, height, width)"""
    objects: Boxes
    ignored: Boxes
    """Regions in which their class is no background."""

    def to(self, device: torch.device) -> Batch:
        rgb, ir = (frames.to(device, non_blocking=True) for frames in (self.rgb, self.ir))
        return Batch(rgb, ir, self.objects.to(device), self.ignored.to(device))


def _on_one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)


class Batches(torch.utils.data.Dataset[Batch]):
    def __init__(
        self,
        sets: Sequence[TrainingSet],
        frames: FrameCache,
        augmentation: Augmentation,
        sizes: tuple[Size, ...],
        batch_size: int,
        seed: int,
    ) -> None:
        """`frames` holds the examples of `sets`, in their order."""
        self.frames, self.chances = frames, augmentation
        self.sizes, self.batch_size, self.seed = sizes, batch_size, seed
        counts = [len(each.dataset.examples) for each in sets]
        weights = np.repeat(np.divide([each.share for each in sets], counts), counts)
        self._bounds = weights.cumsum() / weights.sum()
        scales = np.array([each.scales or augmentation.scales for each in sets])
        self._scales = np.repeat(scales**augmentation.spread, counts, axis=0)

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self.seed, 0, number])
        size = self.sizes[rng.integers(len(self.sizes))]
        first = number * self.batch_size
        made = [self._frame(self._in_turn(first + i), size, rng) for i in range(self.batch_size)]
        return Batch(
            torch.from_numpy(np.array([view.rgb for view in made])),
            torch.from_numpy(np.array([view.ir for view in made])),
            Boxes.padded([(v.corners[~v.ignored], v.classes[~v.ignored]) for v in made]),
            Boxes.padded([(v.corners[v.ignored], v.classes[v.ignored]) for v in made]),
        )

    def loader(self, numbers: range, workers: int) -> DataLoader[Batch]:
        """These batches in order, made ahead by `workers` processes."""
        return DataLoader(
            self,
            batch_size=None,
            sampler=numbers,
            num_workers=workers,
            worker_init_fn=_on_one_thread,
            pin_memory=workers > 0 and torch.cuda.is_available(),
        )

    def _in_turn(self, position: int) -> int:
        """Evenly spaced draws, shuffled: an epoch gives each example its due, to within one."""
        count = len(self._bounds)
        epoch, place = divmod(position, count)
        rng = np.random.default_rng([self.seed, 1, epoch])
        return self._example_at((rng.permutation(count)[place] + rng.random()) / count)

    def _example_at(self, fraction: float) -> int:
        return int(np.searchsorted(self._bounds[:-1], fraction, side="right"))

    def _frame(self, index: int, size: Size, rng: np.random.Generator) -> View:
        chances, drawn = self.chances, rng.random()
        failed: Sensor | None = None
        if drawn < chances.without_rgb + chances.without_ir:
            failed = "rgb" if drawn < chances.without_rgb else "ir"
        view = self._laid_out(index, size, failed, rng)
        if rng.random() < chances.mixup:
            other = self._laid_out(self._example_at(rng.random()), size, failed, rng)
            view = views.blended(view, other)
        return view

    def _laid_out(
        self, index: int, size: Size, failed: Sensor | None, rng: np.random.Generator
    ) -> View:
        chances, (width, height) = self.chances, size
        close = rng.random() < chances.close_up
        regions: list[Region] = [(0, 0, width, height)]
        if chances.layout == "mosaic" and not close and rng.random() < chances.mosaic:
            x, y = (rng.uniform(*_MOSAIC_CENTRE, 2) * size).astype(int).tolist()
            regions = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
        indices = [index, *map(self._example_at, rng.random(len(regions) - 1))]

        tiles = []
        for region, source in zip(regions, indices, strict=True):
            whole, part = self.frames[source], (region[2] - region[0], region[3] - region[1])
            window = self._window(whole, source, part, close, rng)
            degrees = rng.uniform(-1, 1) * _MOST_TILT_DEGREES * (rng.random() < chances.tilted)
            view = views.cut(whole, window, part, rng.random() < 0.5, degrees)
            rgb, ir = disturbed(view.rgb, view.ir, chances, failed, rng)
            tiles.append((region, view._replace(rgb=rgb, ir=ir)))
        return views.tiled(tiles, size)

    def _window(
        self, whole: View, index: int, size: Size, close: bool, rng: np.random.Generator
    ) -> Window:
        if self.chances.layout == "zoom-and-crop":
            return views.zoomed_and_cropped_window(whole, rng)
        served = self.frames.served_size
        across, down = served / self.frames.examples[index].size
        extent = size / served * views.drawn_shape(across / down, self.chances.squeezes, rng)
        window = views.close_up_window(whole, extent[0] / extent[1], rng) if close else None
        if window is None:
            low, high = self._scales[index]
            window = views.window_near_object(whole, extent / log_uniform(low, high, rng), rng)
        return window
