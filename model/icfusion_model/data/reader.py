"""A folder of pairs and boxes to data sets, with every fault found before any of it is used."""

import logging
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from icfusion.errors import DatasetError, InputError
from icfusion.frames import InputSpec, Profile, prepare
from icfusion.frames.alignment import shapes_differ
from icfusion.frames.names import Sensor
from icfusion_model.data.dataset import Dataset, Encoded, Example
from icfusion_model.data.frames import Frames
from icfusion_model.data.inventory import Inventory
from icfusion_model.data.labels import Box, Labelling
from icfusion_model.data.places import Key
from icfusion_model.data.videos import sampled

log = logging.getLogger(__name__)

FOR_TRAINING = ("train", "")
FOR_SCORING = ("val", "test", "", "train")

_FAULTS_SHOWN = 20
_TRIAL_INPUT = InputSpec(width=128, height=128, optional_sensors=("rgb", "ir"))


@dataclass(frozen=True)
class Reader:
    ignore: Sequence[str] = ()
    """Classes whose boxes are dropped."""
    profile: Profile = field(default_factory=Profile)
    skip_faults: bool = False
    sensor: Sensor | None = None
    """That of the frames whose paths name none."""
    every: float = 1.0
    """Seconds between the frames that are taken from a video."""

    def read(self, root: Path, splits: Sequence[str], boxes: Path | None = None) -> Dataset:
        """The first of `splits` that the folder has; `""` is the pairs that are in no split.

        `boxes` is a COCO file to use in place of the folder's labels. It may leave frames out.
        """
        stock = self.take_stock(root, boxes)
        stock.require_labels()
        return self.split_of(stock, splits)

    def footage(self, root: Path) -> Dataset:
        """All the frames and videos of a folder, without any labels that it has."""
        stock = Inventory(self._frames(root), with_labels=False)
        return self._dataset(stock, list(stock.labellings))

    def take_stock(self, root: Path, boxes: Path | None = None) -> Inventory:
        return Inventory(self._frames(root), boxes)

    def split_of(self, stock: Inventory, splits: Sequence[str]) -> Dataset:
        split = next((split for split in splits if split in stock.members), None)
        if split is None:
            self._report(stock.frames.root, stock.unreported_faults())  # they may be the cause
            wanted = " or ".join(filter(None, splits))
            raise DatasetError(f"{stock.frames.root} has no usable pairs in a {wanted} split")
        return self._dataset(stock, stock.members[split])

    def _frames(self, root: Path) -> Frames:
        if not root.is_dir():
            raise DatasetError(f"{root} is not a folder")
        if self.profile.rgb_crop:
            raise DatasetError("a profile with rgb_crop cannot be used with labelled frames")
        return Frames(root, self.sensor)

    def _dataset(self, stock: Inventory, keys: list[Key]) -> Dataset:
        spellings: dict[str, str] = {}
        boxed = {box.label for labelling in stock.labellings.values() for box in labelling.boxes}
        for name in [*stock.class_names, *sorted(boxed)]:
            spellings.setdefault(name.casefold(), name)
        for name in self.ignore:
            spellings.pop(name.casefold(), None)

        def checked(key: Key) -> list[Example | str]:
            files, labelling = stock.frames.pairs[key], stock.labellings[key]
            name = stock.frames.name_of(key)
            if not files.are_videos:
                return [self._checked(name, *files, labelling, list(spellings))]
            try:
                return [
                    self._checked(f"{name}-{number:06}", rgb, ir, labelling, [])
                    for number, rgb, ir in sampled(*files, self.every)
                ]
            except InputError as error:
                return [error.cause]

        with ThreadPoolExecutor() as pool:
            results = list(chain.from_iterable(pool.map(checked, sorted(keys))))
        root, faults = stock.frames.root, [fault for fault in results if isinstance(fault, str)]
        self._report(root, stock.unreported_faults() + faults)
        examples = [example for example in results if isinstance(example, Example)]
        if not examples:
            raise DatasetError(f"{root} has no usable frames")
        return Dataset(tuple(spellings.values()), examples, self.profile)

    def _checked(
        self,
        key: str,
        rgb: Encoded | None,
        ir: Encoded | None,
        labelling: Labelling,
        classes: list[str],
    ) -> Example | str:
        """The example, or what is wrong with it."""
        if rgb is None and self.profile.crop:
            raise DatasetError("a profile with crop cannot be used with thermal frames alone")
        try:
            alignment = prepare(rgb, ir, _TRIAL_INPUT, self.profile).alignment
        except InputError as error:
            frame = ir if error.field == "ir" or rgb is None else rgb
            return f"{frame if isinstance(frame, Path) else key}: {error.cause}"
        placement = alignment.rgb or alignment.ir
        assert placement is not None
        size = labelling.size or placement.size
        if shapes_differ(size, placement.size):
            return f"{labelling.file}: {key} is labelled at {size}, but it is {placement.size}"

        boxes = [box for box in labelling.boxes if box.label.casefold() in classes]
        scale = np.tile(size, 2) if labelling.in_pixels else np.ones(4)
        for box in boxes:
            if problem := _problem(box, scale.tolist(), labelling):
                return f"{labelling.file}: a {box.label} box of {key} {problem}: {box.corners}"
        corners = (np.reshape([box.corners for box in boxes], (-1, 4)) / scale).clip(0, 1)
        corners = corners.astype(np.float32)
        numbers = np.array([classes.index(box.label.casefold()) for box in boxes], np.int64)
        crowd = np.array([box.crowd for box in boxes], bool)
        crowds = list(zip(numbers[crowd].tolist(), corners[crowd], strict=True))
        return Example(key, rgb, ir, size, corners[~crowd], numbers[~crowd], crowds)

    def _report(self, root: Path, faults: list[str]) -> None:
        if not faults:
            return
        shown = "".join(f"\n  {fault}" for fault in faults[:_FAULTS_SHOWN])
        report = f"{root} has {len(faults)} fault(s):{shown}"
        if not self.skip_faults:
            raise DatasetError(f"{report}\nMend them, or leave those frames out with --skip-faults")
        log.warning("%s\nThose frames are left out.", report)


def _problem(box: Box, frame: list[float], labelling: Labelling) -> str | None:
    x1, y1, x2, y2 = (side / scale for side, scale in zip(box.corners, frame, strict=True))
    if not all(map(math.isfinite, box.corners)) or x2 <= x1 or y2 <= y1:
        return "has no area"
    if min(x2, y2) <= 0 or max(x1, y1) >= 1 or min(x1, y1) < -1 or max(x2, y2) > 2:
        return "lies outside the frame"
    if labelling.in_pixels and max(box.corners) <= 1:
        return "is in fractions, not pixels"
    return None
