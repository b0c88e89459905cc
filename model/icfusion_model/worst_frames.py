"""A sheet of the frames on which a model errs most."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from icfusion._files import atomic_write
from icfusion.drawing import Mark, marked, side_by_side
from icfusion.frames.viewing import picture_of
from icfusion_model.data.dataset import Example
from icfusion_model.evaluation import Evaluation
from icfusion_model.metrics import Found, overlaps

_RIGHT, _FALSE, _MISSED = "#2ecc71", "#ff3b30", "#ffd60a"
_ROWS, _COLUMNS, _WIDTH = 4, 2, 480
_MATCH_IOU = 0.5


class _Verdict(NamedTuple):
    example: Example
    marks: list[Mark]

    @property
    def errors(self) -> int:
        return sum(mark.colour != _RIGHT for mark in self.marks)


def draw_worst_frames(evaluation: Evaluation, threshold: float, path: Path) -> None:
    """Right boxes are green, false ones red, and missed objects yellow."""
    dataset = evaluation.dataset
    scored = [dataset.labels.index(label) for label in evaluation.metrics.labels]
    verdicts = []
    for example, found in zip(dataset.examples, evaluation.found, strict=True):
        counted = (found.scores >= threshold) & np.isin(found.classes, scored)
        confident = Found(found.corners[counted], found.classes[counted], found.scores[counted])
        verdicts.append(_Verdict(example, _marks(example, confident, dataset.labels)))
    worst = sorted(verdicts, key=lambda verdict: -verdict.errors)[: _ROWS * _COLUMNS]

    tiles = []
    for verdict in worst:
        example = verdict.example
        title = Mark((0, 0, 0, 0), f"{example.name}: {verdict.errors} wrong", "white")
        pictures = [picture_of(example.rgb, "rgb", _WIDTH)] if example.rgb else []
        pictures += [picture_of(example.ir, "ir", _WIDTH, dataset.profile)] if example.ir else []
        tiles.append(side_by_side([marked(each, [*verdict.marks, title]) for each in pictures]))
    width, height = max(tile.width for tile in tiles) + 8, max(tile.height for tile in tiles) + 8
    sheet = Image.new("RGB", (_COLUMNS * width, -(-len(tiles) // _COLUMNS) * height), "white")
    for place, tile in enumerate(tiles):
        sheet.paste(tile, (place % _COLUMNS * width + 4, place // _COLUMNS * height + 4))
    with atomic_write(path) as file:
        sheet.save(file, "JPEG", quality=90)


def _marks(example: Example, found: Found, labels: tuple[str, ...]) -> list[Mark]:
    fits = overlaps(found.corners, example.corners) * (found.classes[:, None] == example.classes)
    missed = np.ones(len(example.classes), bool)
    marks = []
    for corners, number, overlap in zip(found.corners, found.classes, fits, strict=True):
        if right := bool((overlap * missed >= _MATCH_IOU).any()):
            missed[(overlap * missed).argmax()] = False
        marks.append(
            Mark(tuple(corners), "" if right else labels[number], _RIGHT if right else _FALSE)
        )
    for corners, number in zip(example.corners[missed], example.classes[missed], strict=True):
        marks.append(Mark(tuple(corners), labels[number], _MISSED))
    return marks
