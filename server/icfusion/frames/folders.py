"""The pairs in two folders, matched by name."""

from pathlib import Path
from typing import NamedTuple

from icfusion.errors import InputError
from icfusion.frames.names import (
    FRAME_SUFFIXES,
    Sensor,
    loose_name,
    loose_partners,
    split_stem,
    visible_files,
)


class NamedPair(NamedTuple):
    name: str
    rgb: Path | None
    ir: Path | None
    fault: InputError | None = None


def pair_folders(rgb_folder: Path | None, ir_folder: Path | None) -> list[NamedPair]:
    """The two may be one folder, if its names say which sensor each frame is from."""
    shared = bool(rgb_folder and ir_folder and rgb_folder.resolve() == ir_folder.resolve())
    rgb = _frames_in(rgb_folder, "rgb", shared) if rgb_folder else {}
    ir = _frames_in(ir_folder, "ir", shared) if ir_folder else {}
    partners = loose_partners(rgb, ir, _loose)
    ir = {partners.get(name, name): files for name, files in ir.items()}
    if rgb and ir and not rgb.keys() & ir.keys():
        raise InputError("rgb, ir", f"no name is in both folders, such as {min(rgb)} or {min(ir)}")
    return [_paired(name, rgb.get(name, []), ir.get(name, [])) for name in sorted(rgb | ir)]


def _loose(name: str) -> tuple[str, str]:
    folder, _, stem = name.rpartition("/")
    return folder, loose_name(stem)


def _paired(name: str, rgb: list[Path], ir: list[Path]) -> NamedPair:
    for sensor, files in (("rgb", rgb), ("ir", ir)):
        if len(files) > 1:
            fault = InputError(sensor, f"{files[0]} and {files[1]} have the same name")
            return NamedPair(name, None, None, fault)
    return NamedPair(name, rgb[0] if rgb else None, ir[0] if ir else None)


def _frames_in(folder: Path, sensor: Sensor, shared: bool) -> dict[str, list[Path]]:
    frames: dict[str, list[Path]] = {}
    for file in visible_files(folder):
        stem, named = split_stem(file.stem)
        if file.suffix.lower() in FRAME_SUFFIXES and (named == sensor or not shared):
            frames.setdefault((file.parent.relative_to(folder) / stem).as_posix(), []).append(file)
    if not frames:
        raise InputError(sensor, f"{folder} holds no {sensor} frames")
    return frames
