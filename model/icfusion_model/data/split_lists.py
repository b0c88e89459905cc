"""Which split each pair is in, by its folder and by the files that list it."""

import re
from collections.abc import Collection
from pathlib import Path, PurePath, PureWindowsPath

from icfusion._files import read_text
from icfusion_model.data.class_lists import ClassList
from icfusion_model.data.frames import Frames
from icfusion_model.data.places import TRAIN_OR_VAL, Key, as_path, locate, split_named

# VOC's list for a class, such as person_train.txt, says after each name whether it is in view.
_PRESENCE_FLAG = re.compile(r"\s+(-1|0|1)$")


class Splits:
    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._listed: dict[Key, str] = {}
        self._declared: dict[Key, str] = {}
        self._train_or_val: set[Key] = set()
        self._paths_to_nothing: dict[str, str] = {}
        self.lists: set[Path] = set()
        """The text files that list frames, and so hold no boxes."""

    def of(self, key: Key) -> str:
        """data.yaml outranks a folder's name, and a list may carve a part out of train/."""
        is_train = key.split == TRAIN_OR_VAL or (not key.split and key in self._train_or_val)
        otherwise = "train" if is_train else key.split
        listed = self._listed.get(key, "") if otherwise in ("", "train") else ""
        return self._declared.get(key) or listed or otherwise

    def unmet(self, found: Collection[str]) -> list[str]:
        """Faults of data.yaml, if no pair is in a split that it asks for.

        Exports keep their paths when they are moved, and name a test folder that is not there.
        """
        missing = {"train": "train" not in found, "val": not {"val", "test"}.intersection(found)}
        return [fault for split, fault in self._paths_to_nothing.items() if missing.get(split)]

    def read_lists(self) -> None:
        for file in self._frames.ending(".txt"):
            split, named = split_named(file.stem), self._frames.relative(file)
            if split and file not in self.lists and not self._frames.candidates(named):
                for key in self._listed_in(file):
                    self.assign(key, split, file)

    def read_yaml(self, file: Path, listed: ClassList) -> None:
        if listed.train == listed.val or locate(self._frames.relative(file))[0].split:
            return  # Ultralytics needs both keys even without a split; one export for each split
        for split, entries in (("train", listed.train), ("val", listed.val), ("test", listed.test)):
            for entry in entries:
                keys = self._named_by(PureWindowsPath(listed.path, entry), file)
                if not keys:
                    self._paths_to_nothing[split] = f"{file}: {split}: {entry} leads to no frames"
                for key in keys:
                    self._note(self._declared, key, split, file)

    def assign(self, key: Key, split: str, origin: Path) -> None:
        if split == TRAIN_OR_VAL:
            self._train_or_val.add(key)
        else:
            self._note(self._listed, key, split, origin)

    def _note(self, notes: dict[Key, str], key: Key, split: str, origin: Path) -> None:
        first = notes.setdefault(key, split)
        if first != split and "train" in (first, split):
            self._frames.fault(key, f"{origin}: {key} is in both {first} and {split}")
        elif split == "val":
            notes[key] = split

    def _named_by(self, written: PureWindowsPath, file: Path) -> list[Key]:
        # The path was written on another machine, so its longest tail that exists here counts.
        parts = [part for part in written.parts if part not in (written.anchor, "..")]
        bases = file.parent, self._frames.root
        tails = (base.joinpath(*parts[start:]) for start in range(len(parts)) for base in bases)
        path = next((tail for tail in tails if tail.exists()), None)
        if path is None:
            return []
        if path.is_file():
            return self._listed_in(path)
        pairs = self._frames.pairs.items()
        return [key for key, files in pairs if any(f and path in f.parents for f in files)]

    def _listed_in(self, file: Path) -> list[Key]:
        self.lists.add(file)
        keys = []
        for line in map(str.strip, read_text(file).splitlines()):
            if line and not line.startswith("#"):
                named: PurePath = as_path(line)
                if not self._frames.candidates(named):
                    named = as_path(_PRESENCE_FLAG.sub("", line))
                keys.append(self._frames.pair_of(named, file))
        return list(filter(None, keys))
