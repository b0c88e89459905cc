"""Training batches. Each depends only on the seed and its number, so a run resumes exactly."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icfusion.frames import InputSpec, prepare
from icfusion_model.data import augment
from icfusion_model.data.augment import Augmentation
from icfusion_model.data.dataset import Dataset
from icfusion_model.data.views import (
    View,
    blended,
    cut,
    window_near_object,
    zoomed_and_cropped_window,
)
from icfusion_model.network.boxes import from_corners

CACHE_BYTES = 2 << 30
_MOST_DEGREES = 14
_DETAIL = 1.25  # frames are kept larger than they are served, since views magnify them


class Target(NamedTuple):
    boxes: Tensor
    """(n, 4): centre and size, as fractions of the frame"""
    classes: Tensor


class Batch(NamedTuple):
    rgb: Tensor
    ir: Tensor
    targets: list[Target]

    def to(self, device: torch.device) -> Batch:
        targets = [Target(*(part.to(device) for part in target)) for target in self.targets]
        return Batch(self.rgb.to(device), self.ir.to(device), targets)


class Batches(torch.utils.data.Dataset[Batch]):
    def __init__(
        self,
        dataset: Dataset,
        spec: InputSpec,
        augmentation: Augmentation,
        sizes: tuple[tuple[int, int], ...],
        batch_size: int,
        seed: int,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        self.examples = dataset.examples
        self.profile = dataset.profile
        self.served_size = np.array([spec.width, spec.height])
        width, height = (self.served_size * _DETAIL).astype(int).tolist()
        self.spec = spec.model_copy(
            update={"width": width, "height": height, "optional_sensors": ("rgb", "ir")}
        )
        self.augmentation = augmentation
        self.sizes = sizes
        self.batch_size = batch_size
        self.seed = seed
        self._cache: dict[int, View] = {}
        self._cache_size = cache_bytes // (4 * width * height)

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self.seed, 0, number])
        size = self.sizes[rng.integers(len(self.sizes))]
        first = number * self.batch_size
        views = [self._frame(self._in_turn(first + i), size, rng) for i in range(self.batch_size)]
        targets = [
            Target(from_corners(torch.tensor(view.corners).float()), torch.tensor(view.classes))
            for view in views
        ]
        rgb, ir = np.stack([view.rgb for view in views]), np.stack([view.ir for view in views])
        return Batch(torch.from_numpy(rgb), torch.from_numpy(ir), targets)

    def _in_turn(self, position: int) -> int:
        epoch, place = divmod(position, len(self.examples))
        return int(
            np.random.default_rng([self.seed, 1, epoch]).permutation(len(self.examples))[place]
        )

    def _load(self, index: int) -> View:
        if index in self._cache:
            return self._cache[index]
        example = self.examples[index]
        pair = prepare(example.rgb, example.ir, self.spec, self.profile)
        view = View(pair.rgb, pair.ir, example.corners, example.classes)
        # Frames are drawn at random, so no order of eviction would beat keeping the first ones.
        if len(self._cache) < self._cache_size:
            self._cache[index] = view
        return view

    def _frame(self, index: int, size: tuple[int, int], rng: np.random.Generator) -> View:
        chances = self.augmentation
        view = self._laid_out(index, size, rng)
        if chances.mixup and rng.random() < chances.mixup:
            view = blended(view, self._laid_out(int(rng.integers(len(self.examples))), size, rng))
        rgb, ir, corners, classes = view

        if rng.random() < chances.black_hot:
            ir = 255 - ir
        absent = rng.random()
        if absent < chances.without_rgb:
            rgb = np.zeros_like(rgb)
        elif absent < chances.without_rgb + chances.without_ir:
            ir = np.zeros_like(ir)
        elif rng.random() < chances.misaligned:
            ir = augment.misaligned(ir, rng)
        elif rng.random() < chances.narrow_ir:
            ir = augment.narrowed(ir, rng)
        return View(rgb, ir, corners, classes)

    def _laid_out(self, index: int, size: tuple[int, int], rng: np.random.Generator) -> View:
        chances = self.augmentation
        in_four = chances.layout == "mosaic" and rng.random() < chances.mosaic
        return (self._mosaic if in_four else self._view)(index, size, rng)

    def _mosaic(self, index: int, size: tuple[int, int], rng: np.random.Generator) -> View:
        width, height = size
        x, y = (rng.uniform(0.3, 0.7, 2) * size).astype(int).tolist()
        tiles = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
        indices = [index, *rng.integers(len(self.examples), size=3).tolist()]
        rgb, ir = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.uint8)
        corners, classes = [], []
        for (x1, y1, x2, y2), source in zip(tiles, indices, strict=True):
            view = self._view(source, (x2 - x1, y2 - y1), rng)
            rgb[y1:y2, x1:x2], ir[y1:y2, x1:x2] = view.rgb, view.ir
            corners.append((view.corners.reshape(-1, 2) * (x2 - x1, y2 - y1) + (x1, y1)) / size)
            classes.append(view.classes)
        return View(rgb, ir, np.concatenate(corners).reshape(-1, 4), np.concatenate(classes))

    def _view(self, index: int, size: tuple[int, int], rng: np.random.Generator) -> View:
        chances, view = self.augmentation, self._load(index)
        if chances.layout == "mosaic":
            window = window_near_object(view, size / self.served_size, chances, rng)
        else:
            window = zoomed_and_cropped_window(view, rng)
        degrees = rng.uniform(-_MOST_DEGREES, _MOST_DEGREES) if rng.random() < chances.tilted else 0
        view = cut(view, window, size, rng.random() < 0.5, degrees)
        if rng.random() < chances.other_camera:
            view = view._replace(rgb=augment.as_other_rgb_camera(view.rgb, rng))
        if rng.random() < chances.other_camera:
            view = view._replace(ir=augment.as_other_thermal_camera(view.ir, rng))
        return view
