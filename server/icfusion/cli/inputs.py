"""What `icfusion detect` was pointed at: two files, two folders or two videos."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from icfusion.cli.options import needing
from icfusion.errors import ConfigError, InputError
from icfusion.frames import FrameInput
from icfusion.frames.folders import pair_folders
from icfusion.frames.names import VIDEO_SUFFIXES

_SIGNATURE = "Drawn by icfusion detect"
"""In each file that `--save` writes. Only a file that holds it is ever replaced."""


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
    if any(map(is_video, given.values())):
        _require_all(given, is_video, "video")
        return _videos(rgb, ir, save, cleanup)
    if save and Image.registered_extensions().get(save.suffix.lower()) not in Image.SAVE:
        raise ConfigError(f"--save {save}: expected a picture's name, such as out.png")
    if save is None:
        return Inputs([Item(rgb, ir)], 1, None, single=True)
    _check_replaceable(save, _software_of)
    return Inputs([Item(rgb, ir)], 1, lambda _, picture: _write(picture, save), single=True)


def _folders(rgb: Path | None, ir: Path | None, save: Path | None) -> Inputs:
    items = [Item(pair.rgb, pair.ir, pair.name, fault=pair.fault) for pair in pair_folders(rgb, ir)]
    if save is None:
        return Inputs(items, len(items), None)
    paths = {item.name: save / f"{item.name}.jpg" for item in items}
    for path in paths.values():
        _check_replaceable(path, _software_of)
    return Inputs(items, len(items), lambda item, drawn: _write(drawn, paths[item.name]))


def _videos(rgb: Path | None, ir: Path | None, save: Path | None, cleanup: ExitStack) -> Inputs:
    with needing("video"):
        from icfusion.frames.video import Video, paired
        from icfusion.frames.video_writer import VideoWriter, comment_of

    colour, thermal = Video(rgb, "rgb") if rgb else None, Video(ir, "ir") if ir else None
    leading = colour or thermal
    assert leading is not None

    def items() -> Iterator[Item]:
        for number, (time, rgb_frame, ir_frame) in enumerate(paired(colour, thermal)):
            yield Item(rgb_frame, ir_frame, str(number), round(time, 4))

    if save is None:
        return Inputs(items(), leading.frames, None)
    _check_replaceable(save, comment_of)
    save.parent.mkdir(parents=True, exist_ok=True)
    writer = cleanup.enter_context(closing(VideoWriter(save, leading.rate, _SIGNATURE)))
    return Inputs(items(), leading.frames, lambda _, picture: writer.write(picture))


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _require_all(given: dict[str, Path], holds: Callable[[Path], bool], kind: str) -> None:
    for field, path in given.items():
        if not holds(path):
            raise InputError(field, f"{path} is not a {kind}, and the other input is")


def _check_replaceable(path: Path, signature_of: Callable[[Path], str | None]) -> None:
    if not path.is_file() or not path.stat().st_size:
        return
    with suppress(OSError, InputError):  # what cannot be read is not ours
        if signature_of(path) == _SIGNATURE:
            return
    raise ConfigError(
        f"--save would replace {path}, which is not marked as drawn by this command. "
        "Save to another place, or remove it"
    )


def _software_of(path: Path) -> str | None:
    with Image.open(path) as picture:
        return picture.getexif().get(ExifTags.Base.Software)


def _write(picture: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    tags = Image.Exif()
    tags[ExifTags.Base.Software] = _SIGNATURE
    picture.save(path, quality=90, exif=tags)
