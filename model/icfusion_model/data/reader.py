"""A folder of pairs and boxes to data sets, with every fault found before any of it is used."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from icfusion.errors import DatasetError, InputError
from icfusion.frames import InputSpec, Profile, prepare
from icfusion.frames.alignment import shapes_differ
from icfusion_model.data.dataset import Dataset, Example
from icfusion_model.data.inventory import Inventory
from icfusion_model.data.labels import Box, Labelling
from icfusion_model.data.places import Key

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

    def read(self, root: Path, splits: Sequence[str], boxes: Path | None = None) -> Dataset:
        dataset = self.find(root, splits, boxes)
        if dataset is None:
            wanted = " or ".join(filter(None, splits))
            raise DatasetError(f"{root} has no usable pairs in a {wanted} split")
        return dataset

    def find(self, root: Path, splits: Sequence[str], boxes: Path | None = None) -> Dataset | None:
        """The first of `splits` that the folder has; `""` is the pairs that are in no split.

        `boxes` is a COCO file to use in place of the folder's labels. It may leave frames out.
        """
        if not root.is_dir():
            raise DatasetError(f"{root} is not a folder")
        if self.profile.rgb_crop:
            raise DatasetError("a profile with rgb_crop cannot be used with labelled frames")
        stock = Inventory(root, boxes)
        members = defaultdict(list)
        for key in sorted(stock.labellings.keys() - stock.faulty):
            members[stock.split_of(key)].append(key)
        if "" in members and len(members) > 1:
            loose = members.pop("")
            stock.faults.append(
                f"{len(loose)} pairs, such as {loose[0]}, are in no split, and others are"
            )
        keys = next((members[split] for split in splits if split in members), [])

        spellings: dict[str, str] = {}
        boxed = {box.label for labelling in stock.labellings.values() for box in labelling.boxes}
        for name in [*stock.class_names, *sorted(boxed)]:
            spellings.setdefault(name.casefold(), name)
        for name in self.ignore:
            spellings.pop(name.casefold(), None)

        with ThreadPoolExecutor() as pool:
            results = list(pool.map(lambda key: self._checked(key, stock, list(spellings)), keys))
        self._report(root, stock.faults + [fault for fault in results if isinstance(fault, str)])
        examples = [example for example in results if isinstance(example, Example)]
        return Dataset(tuple(spellings.values()), examples, self.profile) if examples else None

    def _checked(self, key: Key, stock: Inventory, classes: list[str]) -> Example | str:
        """The example, or what is wrong with it."""
        (rgb, ir), labelling = stock.pairs[key], stock.labellings[key]
        try:
            placement = prepare(rgb, ir, _TRIAL_INPUT, self.profile).alignment.rgb
        except InputError as error:
            return f"{ir if error.field == 'ir' else rgb}: {error.cause}"
        assert placement is not None
        size = labelling.size or placement.size
        if shapes_differ(size, placement.size):
            return f"{labelling.file}: {key} is labelled at {size}, but {rgb} is {placement.size}"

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
        return Example(str(key), rgb, ir, size, corners[~crowd], numbers[~crowd], crowds)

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
