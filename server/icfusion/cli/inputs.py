"""What `icfusion detect` was pointed at: two files, two folders or two videos."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from icfusion.cli.options import needing
from icfusion.errors import ConfigError, InputError
from icfusion.frames import FrameInput
from icfusion.frames.folders import pair_folders

_VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".ts", ".mpg", ".h264", ".h265"}


class Item(NamedTuple):
    rgb: FrameInput | None
    ir: FrameInput | None
    name: str | None = None
    time: float | None = None
    fault: InputError | None = None


@dataclass(frozen=True)
class Inputs:
    items: Iterable[Item]
    count: int | None
    save: Callable[[Item, Image.Image], None] | None
    single: bool = False


def open_inputs(rgb: Path | None, ir: Path | None, save: Path | None, cleanup: ExitStack) -> Inputs:
    given = {field: path for field, path in (("rgb", rgb), ("ir", ir)) if path}
    if not given:
        raise InputError("rgb, ir", "give at least one")
    for field, path in given.items():
        if not path.exists():
            raise InputError(field, f"{path} does not exist")
        if save and path.resolve() in (save.resolve(), *save.resolve().parents):
            raise ConfigError(f"--save {save} would write over or among the {field} frames")
    if any(path.is_dir() for path in given.values()):
        _require_all(given, Path.is_dir, "folder")
        return _folders(rgb, ir, save)
    if any(map(_is_video, given.values())):
        _require_all(given, _is_video, "video")
        return _videos(rgb, ir, save, cleanup)
    if save and Image.registered_extensions().get(save.suffix.lower()) not in Image.SAVE:
        raise ConfigError(f"--save {save}: expected a picture's name, such as out.png")
    if save is None:
        return Inputs([Item(rgb, ir)], 1, None, single=True)
    return Inputs([Item(rgb, ir)], 1, lambda _, picture: _write(picture, save), single=True)


def _folders(rgb: Path | None, ir: Path | None, save: Path | None) -> Inputs:
    items = [Item(pair.rgb, pair.ir, pair.name, fault=pair.fault) for pair in pair_folders(rgb, ir)]
    if save is None:
        return Inputs(items, len(items), None)
    return Inputs(items, len(items), lambda item, drawn: _write(drawn, save / f"{item.name}.jpg"))


def _videos(rgb: Path | None, ir: Path | None, save: Path | None, cleanup: ExitStack) -> Inputs:
    with needing("video"):
        from icfusion.frames.video import Video, VideoWriter, paired

    colour, thermal = Video(rgb, "rgb") if rgb else None, Video(ir, "ir") if ir else None
    leading = colour or thermal
    assert leading is not None

    def items() -> Iterator[Item]:
        for number, (time, rgb_frame, ir_frame) in enumerate(paired(colour, thermal)):
            yield Item(rgb_frame, ir_frame, str(number), round(time, 4))

    if save is None:
        return Inputs(items(), leading.frames, None)
    save.parent.mkdir(parents=True, exist_ok=True)
    writer = cleanup.enter_context(closing(VideoWriter(save, leading.rate)))
    return Inputs(items(), leading.frames, lambda _, picture: writer.write(picture))


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES


def _require_all(given: dict[str, Path], holds: Callable[[Path], bool], kind: str) -> None:
    for field, path in given.items():
        if not holds(path):
            raise InputError(field, f"{path} is not a {kind}, and the other input is")


def _write(picture: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=90)
