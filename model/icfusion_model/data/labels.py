"""Box files as labelling tools write them: COCO, Pascal VOC and YOLO."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import yaml

from icfusion._files import read_text
from icfusion.errors import DatasetError

CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "data.yaml", "dataset.yaml")


class Box(NamedTuple):
    label: str
    corners: tuple[float, float, float, float]
    crowd: bool = False


class Labelling(NamedTuple):
    """The boxes of one frame."""

    file: Path
    boxes: list[Box]
    size: tuple[int, int] | None = None
    """The frame's size, if the file states it."""
    in_pixels: bool = True


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Turns whatever a malformed file makes a parser raise into an error that names the file."""
    try:
        yield
    except KeyError as error:
        raise DatasetError(f"{file}: an entry lacks {error}") from error
    except (OSError, ValueError, TypeError, ElementTree.ParseError, yaml.YAMLError) as error:
        raise DatasetError(f"{file}: {error}") from error


def read_coco(file: Path) -> tuple[list[str], list[tuple[str, Labelling]]] | None:
    """The class names, and each frame's name and boxes. None for JSON of another kind."""
    content = json.loads(file.read_bytes())
    if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
        return None
    names = {entry["id"]: str(entry["name"]).strip() for entry in content["categories"]}
    images = {image["id"]: image for image in content["images"]}
    if len(images) < len(content["images"]):
        raise ValueError("two images have the same id")

    boxes: dict[Any, list[Box]] = defaultdict(list)
    for entry in content["annotations"]:
        for key, known in (("image_id", images), ("category_id", names)):
            if entry[key] not in known:
                raise ValueError(f"annotation {entry.get('id')} has the unknown {key} {entry[key]}")
        x, y, width, height = map(float, entry["bbox"])
        box = Box(
            names[entry["category_id"]], (x, y, x + width, y + height), bool(entry.get("iscrowd"))
        )
        boxes[entry["image_id"]].append(box)
    frames = [
        (
            image["file_name"],
            Labelling(file, boxes[key], _size(image.get("width"), image.get("height"))),
        )
        for key, image in images.items()
    ]
    return [names[key] for key in sorted(names)], frames


def read_voc(file: Path) -> Labelling:
    root = ElementTree.parse(file).getroot()
    boxes = []
    for entry in root.findall("object"):
        x1, y1, x2, y2 = (
            float(_text(entry, f"bndbox/{key}")) for key in ("xmin", "ymin", "xmax", "ymax")
        )
        boxes.append(Box(_text(entry, "name"), (x1, y1, x2, y2)))
    return Labelling(file, boxes, _size(root.findtext("size/width"), root.findtext("size/height")))


def read_yolo(file: Path, names: dict[int, str]) -> Labelling:
    boxes = []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if not line.strip():
            continue
        try:
            index, x, y, width, height = map(float, line.split())
        except ValueError:
            raise ValueError(
                f"line {number} is not `class x y width height`: {line[:60]!r}"
            ) from None
        if index not in names:
            raise ValueError(f"line {number} has class {index:g}, which the class list lacks")
        corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        boxes.append(Box(names[int(index)], corners))
    return Labelling(file, boxes, in_pixels=False)


def read_class_list(file: Path) -> dict[int, str]:
    """YOLO's class names, by number."""
    if file.suffix == ".yaml":
        names = yaml.safe_load(read_text(file))["names"]
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): str(name) for number, name in pairs}
    lines = dict(enumerate(map(str.strip, read_text(file).splitlines())))
    lines = {place: line for place, line in lines.items() if line}  # a gap keeps its number
    numbered = [m for line in lines.values() if (m := re.fullmatch(r"(\d+)[\s:]+(.+)", line))]
    if len(numbered) == len(lines):
        return {int(found[1]): found[2] for found in numbered}
    return lines


def _text(element: ElementTree.Element, path: str) -> str:
    if not (text := (element.findtext(path) or "").strip()):
        raise ValueError(f"an object has no {path}")
    return text


def _size(width: Any, height: Any) -> tuple[int, int] | None:
    size = int(float(width or 0)), int(float(height or 0))
    return size if min(size) > 0 else None
