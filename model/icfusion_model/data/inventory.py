"""Taking stock of a folder: which labels and split each of its pairs has."""

import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath

from icfusion.errors import DatasetError, IcfusionError
from icfusion_model.data import labels
from icfusion_model.data.class_lists import ClassList, is_class_list, read_class_list
from icfusion_model.data.frames import Frames
from icfusion_model.data.labels import Labelling
from icfusion_model.data.places import Key, as_path, locate, split_named
from icfusion_model.data.split_lists import Splits

log = logging.getLogger(__name__)


class Inventory:
    def __init__(
        self, frames: Frames, coco_file: Path | None = None, *, with_labels: bool = True
    ) -> None:
        self.frames = frames
        self.class_names: list[str] = []
        self.labellings: dict[Key, Labelling] = {}
        self.members: dict[str, list[Key]] = defaultdict(list)
        """The usable pairs of each split."""
        self._class_lists: dict[Path, ClassList] = {}
        self._splits = Splits(frames)

        self.is_labelled = with_labels and self._read_labels(coco_file)
        rest = sorted(frames.pairs.keys() - self.labellings.keys() - frames.faulty)
        if not self.is_labelled:
            self.labellings = {key: Labelling(frames.pairs[key].first, []) for key in rest}
        elif not coco_file:
            for files in map(frames.pairs.__getitem__, rest):
                if files.are_videos:
                    log.info("%s is left out: labels are read for frames only", files.first)
                else:
                    frames.faults.append(f"{files.first} is in no label file")

        for key in sorted(self.labellings.keys() - frames.faulty):
            self.members[self._splits.of(key)].append(key)
        frames.faults += self._splits.unmet(self.members)
        if with_labels and "" in self.members and len(self.members) > 1:
            loose = self.members.pop("")
            frames.faults.append(
                f"{len(loose)} pairs, such as {loose[0]}, are in no split, and others are"
            )

    def require_labels(self, advice: str = "") -> None:
        if not self.is_labelled:
            raise DatasetError(
                f"{self.frames.root} holds no COCO (.json), VOC (.xml) or YOLO (.txt) boxes "
                f"that name its frames, such as {min(self.frames.pairs)}{advice}"
            )

    def unreported_faults(self) -> list[str]:
        faults, self.frames.faults = self.frames.faults, []
        return faults

    def _read_labels(self, coco_file: Path | None) -> bool:
        for file in filter(is_class_list, self.frames.files):
            if not self.frames.candidates(self.frames.relative(file)):
                with labels.reading(file):
                    self._class_lists[file] = read_class_list(file)
                self._splits.read_yaml(file, self._class_lists[file])
        self._splits.read_lists()
        if coco_file and not self._read_coco([coco_file]):
            raise DatasetError(f"{coco_file} is not a COCO file")
        return bool(
            coco_file
            or self._read_coco(self.frames.ending(".json"))
            or self._read_each(self._label_files(".xml"), labels.read_voc)
            or self._read_yolo()
        )

    def _read_coco(self, files: list[Path]) -> bool:
        entries: list[tuple[PurePath, Labelling]] = []
        for file in files:
            with labels.reading(file):
                names, frames = labels.read_coco(file) or ([], [])
            self.class_names += names
            # A name such as annotations_thermal_train.json says as much as a folder's does.
            told, sensor = locate(PurePath(file.stem, "frame"))
            folder = PurePath(told.split, sensor or "", self.frames.relative(file).parent)
            entries += [(PurePath(folder, *as_path(name).parts), each) for name, each in frames]
        for named, labelling in self._of_one_sensor(entries):
            if key := self.frames.pair_of(named, labelling.file):
                if not key.split and (split := split_named(labelling.file.stem)):
                    self._splits.assign(key, split, labelling.file)
                self._attach(key, labelling)
        return bool(entries)

    def _read_yolo(self) -> bool:
        if not (files := self._label_files(".txt")):
            return False
        lists = {file: listed for file, listed in self._class_lists.items() if listed.names}
        if not lists:
            root = self.frames.root
            raise DatasetError(f"{root} has YOLO boxes, but no classes.txt or data.yaml with names")
        names, *others = (listed.names for listed in lists.values())
        if any(other != names for other in others):
            raise DatasetError(f"these class lists disagree: {', '.join(map(str, lists))}")
        self.class_names += [names[number] for number in sorted(names)]
        keypoints = any(listed.kpt_shape for listed in lists.values())
        self._read_each(files, partial(labels.read_yolo, names=names, keypoints=keypoints))

        empty = {
            key: Labelling(files.first, [])
            for key, files in self.frames.pairs.items()
            if not (key in self.labellings or key in self.frames.faulty or files.are_videos)
        }
        if empty:
            log.info("%d pairs have no label file, which in YOLO means no objects", len(empty))
        self.labellings |= empty
        return True

    def _label_files(self, suffix: str) -> list[Path]:
        """Those named like a pair, and any beside or like them, since a misnamed one is a fault."""
        frames, others = self.frames, {*self._splits.lists, *self._class_lists}
        files = [file for file in frames.ending(suffix) if file not in others]
        folders = {file.parent for file in files if frames.candidates(frames.relative(file))}
        return [
            file
            for file in files
            if file.parent in folders or (folders and labels.holds_yolo_rows(file))
        ]

    def _read_each(self, files: list[Path], read: Callable[[Path], Labelling]) -> bool:
        for named, file in self._of_one_sensor([(self.frames.relative(f), f) for f in files]):
            if key := self.frames.pair_of(named, file):
                try:
                    with labels.reading(file):
                        self._attach(key, read(file))
                except IcfusionError as error:
                    self.frames.fault(key, str(error))
        return bool(files)

    def _of_one_sensor[T](self, entries: list[tuple[PurePath, T]]) -> list[tuple[PurePath, T]]:
        """Detections are reported in the RGB frame, so where each sensor has boxes, its count."""
        kept = [entry for entry in entries if locate(entry[0])[1] != "ir"]
        if 0 < len(kept) < len(entries):
            log.info("%s has boxes for each sensor. The RGB ones count", self.frames.root)
        return kept or entries

    def _attach(self, key: Key, labelling: Labelling) -> None:
        first = self.labellings.setdefault(key, labelling)
        if first.boxes != labelling.boxes:
            self.frames.fault(key, f"{first.file} and {labelling.file} give {key} different boxes")
