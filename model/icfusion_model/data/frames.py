"""The frames and videos of a folder: which make a pair, and which pair a label file means."""

from collections import defaultdict
from pathlib import Path, PurePath
from typing import NamedTuple

from icfusion.errors import DatasetError
from icfusion.frames.names import (
    FRAME_SUFFIXES,
    VIDEO_SUFFIXES,
    Sensor,
    loose_name,
    loose_partners,
    visible_files,
)
from icfusion_model.data.places import Key, locate

# FLIR-aligned ships copies of its frames with the boxes drawn on.
_NOT_FRAMES = {"annotatedimages", "masks"}


class Files(NamedTuple):
    rgb: Path | None
    ir: Path | None

    @property
    def first(self) -> Path:
        return next(filter(None, self))

    @property
    def are_videos(self) -> bool:
        return self.first.suffix.lower() in VIDEO_SUFFIXES


class Frames:
    """A folder holds pairs, or one sensor's frames. Among pairs, a lone frame is a fault."""

    def __init__(self, root: Path, sensor: Sensor | None = None) -> None:
        """`sensor` is that of the frames whose paths name none."""
        self.root = root
        self.files = visible_files(root)
        self.faults: list[str] = []
        self.faulty: set[Key] = set()
        """Pairs with a fault that is already noted."""
        self._unplaced: list[Path] = []
        self.pairs = self._pair(VIDEO_SUFFIXES, sensor) | self._pair(FRAME_SUFFIXES, sensor)

        whole = {key: files for key, files in self.pairs.items() if all(files)}
        sensors = {files.rgb is None for files in self.pairs.values()}
        if not whole and (len(sensors) != 1 or self._unplaced):
            unplaced = f"The path {self._unplaced[0]} names no sensor. " if self._unplaced else ""
            raise DatasetError(
                f"{root} holds no pairs. {unplaced}Expected frames of the same names in folders "
                "such as rgb/ and ir/, or with endings such as _rgb and _ir"
            )
        if whole:
            for key in sorted(self.pairs.keys() - whole.keys()):
                lone = self.pairs[key]
                other = "thermal" if lone.rgb else "RGB"
                self.faults.append(f"{lone.first} has no {other} frame of the same name")
            self.pairs = whole

        self._by_stem: dict[str, list[Key]] = defaultdict(list)
        self._by_loose_stem: dict[str, list[Key]] = defaultdict(list)
        for key in self.pairs:
            self._by_stem[key.stem].append(key)
            self._by_loose_stem[loose_name(key.stem)].append(key)

    def fault(self, key: Key, text: str) -> None:
        self.faults.append(text)
        self.faulty.add(key)

    def name_of(self, key: Key) -> str:
        """With its split, only where another split has the same name."""
        twins = [other for other in self._by_stem[key.stem] if other.folders == key.folders]
        return f"{key.split}/{key}" if key.split and len(twins) > 1 else str(key)

    def candidates(self, named: PurePath) -> list[Key]:
        """Labels often lie in folders of their own, so folders only decide between equal names."""
        wanted, _ = locate(named)
        keys = self._by_stem.get(wanted.stem) or self._by_loose_stem.get(wanted.loose().stem, [])
        keys = [key for key in keys if key.split == wanted.split] or keys
        return [key for key in keys if key.folders == wanted.folders] or keys

    def pair_of(self, named: PurePath, origin: Path) -> Key | None:
        keys = self.candidates(named)
        if len(keys) == 1:
            return keys[0]
        names = " or ".join(map(self.name_of, keys))
        problem = f"could be {names}" if keys else "is no pair of frames here"
        self.faults.append(f"{origin}: {named.stem} {problem}")
        return None

    def ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def relative(self, file: Path) -> PurePath:
        return file.relative_to(self.root) if self.root in file.parents else PurePath(file.name)

    def _pair(self, suffixes: frozenset[str], default: Sensor | None) -> dict[Key, Files]:
        found: dict[Sensor, dict[Key, Path]] = {"rgb": {}, "ir": {}}
        for file in self.ending(*suffixes):
            key, sensor = locate(self.relative(file))
            if _NOT_FRAMES.intersection(key.folders):
                continue
            if not (sensor := sensor or default):
                self._unplaced.append(file)
            elif (first := found[sensor].setdefault(key, file)) != file:
                self.fault(key, f"{file} and {first} are the same frame twice")
        rgb, partners = found["rgb"], loose_partners(found["rgb"], found["ir"], Key.loose)
        ir = {partners.get(key, key): file for key, file in found["ir"].items()}
        return {key: Files(rgb.get(key), ir.get(key)) for key in rgb | ir}
