"""Box files as labelling tools write them: COCO, Pascal VOC and YOLO."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from xml.etree import ElementTree

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from icfusion._files import read_text
from icfusion._values import explain_faults
from icfusion.errors import DatasetError

_LEAST_POLYGON_NUMBERS = 6
_VISIBLE_KEYPOINT = 2
_NO_CLASSES = ("__ignore__", "_background_", "__background__")
_YOLO_ROW = re.compile(rb"\W*\d+(?:[ \t]+[01]?\.\d+){4}")
_LONGEST_BOX_ROW = 200


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


_Id = Annotated[str, BeforeValidator(_whole)]  # pandas writes 3 as 3.0
_Side = Annotated[float | None, Field(ge=0, le=1e6)]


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


class _Entry(BaseModel):
    """Tools write numbers as text and ids as numbers, or the other way round."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Size(_Entry):
    width: _Side = None
    height: _Side = None

    def stated(self) -> tuple[int, int] | None:
        size = int(self.width or 0), int(self.height or 0)
        return size if min(size) > 0 else None


class _Image(_Size):
    id: _Id
    file_name: str


class _Category(_Entry):
    id: _Id
    name: str = Field(pattern=r"^\P{Cc}+$")  # not empty, and no control character


class _Annotation(_Entry):
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, float, float, float]
    iscrowd: bool | None = None
    bbox_mode: Literal[0, 1] = 1
    """Detectron2's: 0 means that `bbox` holds two corners."""


class _Coco(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Turns whatever a malformed file makes a parser raise into an error that names the file."""
    try:
        yield
    except ValidationError as error:
        raise DatasetError(f"{file}: {explain_faults(error.errors()[:1])}") from error
    except (
        OSError, ValueError, LookupError, RecursionError, ElementTree.ParseError, yaml.YAMLError
    ) as error:  # fmt: skip
        raise DatasetError(f"{file}: {error}") from error


def read_coco(file: Path) -> tuple[list[str], list[tuple[str, Labelling]]] | None:
    """The class names, and each frame's name and boxes. None for JSON of another kind."""
    content = json.loads(file.read_bytes())
    if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
        return None
    coco = _Coco.model_validate(content)
    names = {entry.id: entry.name for entry in coco.categories}
    images = {image.id: image for image in coco.images}
    if len(images) < len(coco.images):
        raise ValueError("two images have the same id")
    if any(names[entry.id] != entry.name for entry in coco.categories):
        raise ValueError("two categories have the same id")

    boxes: dict[str, list[Box]] = defaultdict(list)
    for place, entry in enumerate(coco.annotations):
        for key, known in (("image_id", images), ("category_id", names)):
            if getattr(entry, key) not in known:
                raise ValueError(f"annotations.{place}: unknown {key} {getattr(entry, key)}")
        x, y, width, height = entry.bbox
        corners = (x, y, x + width, y + height) if entry.bbox_mode else entry.bbox
        boxes[entry.image_id].append(Box(names[entry.category_id], corners, bool(entry.iscrowd)))
    frames = [(i.file_name, Labelling(file, boxes[i.id], i.stated())) for i in coco.images]
    in_order = sorted(names, key=lambda number: (len(number), number))
    return [names[number] for number in in_order], frames


def read_voc(file: Path) -> Labelling:
    root = ElementTree.parse(file).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()  # without its namespace
    if root.tag != "annotation" and root.find(".//object") is None:
        raise ValueError(f"expected Pascal VOC's <annotation>, found <{root.tag}>")
    boxes = []
    for entry in filter(_is_voc_object, root.iter()):
        x1, y1, x2, y2 = (
            float(_text(entry, f"bndbox/{key}")) for key in ("xmin", "ymin", "xmax", "ymax")
        )
        boxes.append(Box(_text(entry, "name"), (x1, y1, x2, y2)))
    sides = {key: root.findtext(f".//size/{key}") or None for key in _Size.model_fields}
    return Labelling(file, boxes, _Size.model_validate(sides).stated())


def _is_voc_object(element: ElementTree.Element) -> bool:
    """Some tools put each box in an <item>. A <part> is a hand or a head of its object."""
    if element.find("bndbox") is not None:
        return element.tag != "part"
    return element.tag == "object" and element.find("item") is None


def holds_yolo_rows(file: Path) -> bool:
    with reading(file), file.open("rb") as opened:
        return bool(_YOLO_ROW.match(opened.read(_LONGEST_BOX_ROW)))


def read_yolo(file: Path, names: dict[int, str], keypoints: bool = False) -> Labelling:
    """With `keypoints`, what follows a row's box is no polygon."""
    boxes = []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        fields = line.partition("#")[0].split()
        if not fields:
            continue
        try:
            index, corners = float(fields[0]), _yolo_corners(fields[1 : 5 if keypoints else None])
        except ValueError:
            raise ValueError(
                f"line {number} is not `class x y width height`, nor a polygon: {line[:60]!r}. "
                "Rows with keypoints need kpt_shape in data.yaml"
            ) from None
        if index not in names:
            raise ValueError(f"line {number} has class {index:g}, which the class list lacks")
        if (label := names[int(index)]) in _NO_CLASSES:
            raise ValueError(f"line {number} has class {index:g}. Take {label} off the class list")
        boxes.append(Box(label, corners))
    return Labelling(file, boxes, in_pixels=False)


def _yolo_corners(fields: list[str]) -> tuple[float, float, float, float]:
    numbers = list(map(float, fields))
    # Ultralytics ends a row with its track id, and may put a box's score before that.
    may_have_an_id = len(numbers) >= _LEAST_POLYGON_NUMBERS and fields[-1].isdigit()
    is_scored_box = len(numbers) == 6 and not any(map(str.isdigit, fields[:-1]))
    if may_have_an_id and (len(numbers) % 2 or is_scored_box):
        numbers.pop()
    if len(numbers) >= _LEAST_POLYGON_NUMBERS and len(numbers) % 2 == 0:
        if max(numbers) >= _VISIBLE_KEYPOINT:
            raise ValueError
        across, down = numbers[::2], numbers[1::2]
        return min(across), min(down), max(across), max(down)
    if len(numbers) == 5:
        # Ultralytics puts a track id or a score last, and FairMOT puts the track id first.
        numbers = numbers[1:] if fields[0].lstrip("-").isdigit() else numbers[:-1]
    x, y, width, height = numbers
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _text(element: ElementTree.Element, path: str) -> str:
    if not (text := (element.findtext(path) or "").strip()):
        raise ValueError(f"an object has no {path}")
    return text
