"""Taking stock of a folder: which frames pair up, and which labels and split each pair has."""

import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath

from icfusion._files import read_text
from icfusion.errors import DatasetError, IcfusionError
from icfusion.frames.names import FRAME_SUFFIXES, visible_files
from icfusion_model.data import labels
from icfusion_model.data.labels import Labelling
from icfusion_model.data.places import Key, as_path, locate, split_named

log = logging.getLogger(__name__)

# FLIR-aligned ships copies of its frames with the boxes drawn on.
_NOT_FRAMES = {"annotatedimages", "masks"}


class Inventory:
    def __init__(self, root: Path, coco_file: Path | None = None) -> None:
        self.root = root
        self.faults: list[str] = []
        self.class_names: list[str] = []
        self.labellings: dict[Key, Labelling] = {}
        self._files = visible_files(root)
        self._listed_splits: dict[Key, str] = {}
        self.faulty: set[Key] = set()
        """Pairs with a fault that is already noted."""

        self.pairs = self._pair_frames()
        self._by_stem: dict[str, list[Key]] = defaultdict(list)
        for key in self.pairs:
            self._by_stem[key.stem].append(key)

        self._read_split_lists()
        if coco_file:
            if not self._read_coco([coco_file]):
                raise DatasetError(f"{coco_file} is not a COCO file")
            return
        if not (self._read_coco(self._ending(".json")) or self._read_voc() or self._read_yolo()):
            raise DatasetError(f"{root} holds no COCO (.json), VOC (.xml) or YOLO (.txt) boxes")
        for key in sorted(self.pairs.keys() - self.labellings.keys() - self.faulty):
            self.faults.append(f"{self.pairs[key][0]} is in no label file")

    def split_of(self, key: Key) -> str:
        return key.split or self._listed_splits.get(key, "")

    def _pair_frames(self) -> dict[Key, tuple[Path, Path]]:
        frames: dict[Key, dict[str, Path]] = defaultdict(dict)
        for file in self._ending(*FRAME_SUFFIXES):
            key, sensor = locate(self._relative(file))
            if sensor is None or _NOT_FRAMES.intersection(key.folders):
                continue
            if frames[key].setdefault(sensor, file) != file:
                self.faults.append(f"{file} and {frames[key][sensor]} are the same frame twice")
                self.faulty.add(key)
        for sensors in frames.values():
            if len(sensors) == 1:
                [file] = sensors.values()
                other = "thermal" if "rgb" in sensors else "RGB"
                self.faults.append(f"{file} has no {other} frame of the same name")
        pairs = {key: (both["rgb"], both["ir"]) for key, both in frames.items() if len(both) == 2}
        if not pairs:
            raise DatasetError(
                f"{self.root} holds no pairs. Expected frames of the same names in folders such "
                "as rgb/ and ir/, or with endings such as _rgb and _ir"
            )
        return pairs

    def _read_split_lists(self) -> None:
        for file in filter(self._is_split_list, self._ending(".txt")):
            for line in filter(str.strip, read_text(file).splitlines()):
                if key := self._pair_of(as_path(line), file):
                    self._assign(key, split_named(file.stem), file)

    def _read_coco(self, files: list[Path]) -> bool:
        sensors = {file: locate(self._relative(file))[1] for file in files}
        if "ir" in sensors.values():
            # The authors' FLIR layout has a file for each sensor. Its boxes were drawn on thermal.
            files = [file for file in files if sensors[file] != "rgb"]
        found = False
        for file in files:
            with labels.reading(file):
                coco = labels.read_coco(file)
            if coco is None:
                continue
            found = True
            names, frames = coco
            self.class_names += names
            split = split_named(file.stem)
            folder = PurePath(split, self._relative(file).parent)
            for name, labelling in frames:
                if key := self._pair_of(PurePath(folder, *as_path(name).parts), file):
                    self._assign(key, split, file)
                    self._attach(key, labelling)
        return found

    def _read_voc(self) -> bool:
        return self._read_each(self._label_files(".xml"), labels.read_voc)

    def _read_yolo(self) -> bool:
        lists = [file for file in self._files if file.name.lower() in labels.CLASS_LISTS]
        files = [file for file in self._label_files(".txt") if file not in lists]
        if not files:
            return False
        if not lists:
            raise DatasetError(f"{self.root} has YOLO boxes, but no classes.txt or data.yaml")
        with labels.reading(lists[0]):
            names, *others = map(labels.read_class_list, lists)
        if any(other != names for other in others):
            raise DatasetError(f"these class lists disagree: {', '.join(map(str, lists))}")
        self.class_names += [names[number] for number in sorted(names)]
        self._read_each(files, partial(labels.read_yolo, names=names))

        if empty := self.pairs.keys() - self.labellings.keys() - self.faulty:
            log.info("%d pairs have no label file, which in YOLO means no objects", len(empty))
        self.labellings |= {key: Labelling(self.pairs[key][0], []) for key in empty}
        return True

    def _label_files(self, suffix: str) -> list[Path]:
        """Those named like a pair, and any beside them, since a misnamed one is a fault."""
        files = [file for file in self._ending(suffix) if not self._is_split_list(file)]
        folders = {file.parent for file in files if self._candidates(self._relative(file))}
        return [file for file in files if file.parent in folders]

    def _is_split_list(self, file: Path) -> bool:
        return bool(split_named(file.stem)) and not self._candidates(self._relative(file))

    def _read_each(self, files: list[Path], read: Callable[[Path], Labelling]) -> bool:
        for file in files:
            if key := self._pair_of(self._relative(file), file):
                try:
                    with labels.reading(file):
                        self._attach(key, read(file))
                except IcfusionError as error:
                    self.faults.append(str(error))
                    self.faulty.add(key)
        return bool(files)

    def _attach(self, key: Key, labelling: Labelling) -> None:
        first = self.labellings.setdefault(key, labelling)
        if first.boxes != labelling.boxes:
            self.faults.append(f"{first.file} and {labelling.file} give {key} different boxes")
            self.faulty.add(key)

    def _assign(self, key: Key, split: str, origin: Path) -> None:
        if split:
            first = self._listed_splits.setdefault(key, split)
            if first != split and "train" in (first, split):
                self.faults.append(f"{origin}: {key} is in both {first} and {split}")
                self.faulty.add(key)

    def _pair_of(self, named: PurePath, origin: Path) -> Key | None:
        keys = self._candidates(named)
        if len(keys) == 1:
            return keys[0]
        problem = f"could be {' or '.join(map(str, keys))}" if keys else "is no pair of frames here"
        self.faults.append(f"{origin}: {named.stem} {problem}")
        return None

    def _candidates(self, named: PurePath) -> list[Key]:
        """Labels often lie in folders of their own, so folders only decide between equal names."""
        wanted, _ = locate(named)
        keys = self._by_stem.get(wanted.stem, [])
        keys = [key for key in keys if key.split == wanted.split] or keys
        return [key for key in keys if key.folders == wanted.folders] or keys

    def _ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self._files if file.suffix.lower() in suffixes]

    def _relative(self, file: Path) -> PurePath:
        return file.relative_to(self.root) if self.root in file.parents else PurePath(file.name)
