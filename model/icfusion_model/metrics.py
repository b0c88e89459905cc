"""COCO's average precision, computed by faster-coco-eval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from icfusion_model.data.dataset import Dataset
from icfusion_model.network.boxes import from_corners, iou

RECALLS = np.linspace(0, 1, 101)
_IOU_50, _IOU_75 = 0, 5  # places among COCO's ten IoUs
_PLATEAU = 0.99  # of the best F1


class Found(NamedTuple):
    """What a model found in one frame, in the terms of a data set's `Example`."""

    corners: NDArray[np.floating]
    """(n, 4), as fractions of the frame"""
    classes: NDArray[np.integer]
    scores: NDArray[np.floating]


@dataclass(frozen=True)
class Metrics:
    labels: tuple[str, ...]
    """The classes that the data has boxes of."""
    precision: NDArray[np.float64]
    """(10 IoUs from 0.5 to 0.95, `RECALLS`, labels)"""
    thresholds: NDArray[np.float64]
    """(`RECALLS`, labels): the score at which each recall is reached, at IoU 0.5"""

    def summary(self, label: str | None = None) -> dict[str, float]:
        """In points, for one class or for the mean of all."""
        curves = self.precision if label is None else self.precision[..., self.labels.index(label)]
        parts = {"mAP": curves, "mAP50": curves[_IOU_50], "mAP75": curves[_IOU_75]}
        return {name: round(100 * float(part.mean()), 2) for name, part in parts.items()}

    def best_threshold(self) -> float:
        """The score threshold with the best mean F1 over the classes."""
        candidates = np.arange(0.05, 0.951, 0.01)
        reached = self.thresholds >= candidates[:, None, None]
        last = (reached.sum(axis=1) - 1).clip(0)
        precision = np.take_along_axis(self.precision[_IOU_50], last, axis=0)
        f1 = (2 * precision * RECALLS[last] / (precision + RECALLS[last] + 1e-9)).mean(axis=1)
        # The middle of the plateau: its very top is noise.
        return round(float(np.median(candidates[f1 >= _PLATEAU * f1.max()])), 2)


def score(dataset: Dataset, found: Sequence[Found]) -> Metrics:
    images, truths, guesses = [], [], []
    for number, (example, result) in enumerate(zip(dataset.examples, found, strict=True), 1):
        images.append({"id": number, "width": example.size[0], "height": example.size[1]})
        for label, corners in zip(example.classes, example.corners, strict=True):
            truths.append(coco_box(number, label, corners, example.size, iscrowd=0))
        for label, corners in example.crowds:
            truths.append(coco_box(number, label, corners, example.size, iscrowd=1))
        for corners, label, confidence in zip(*result, strict=True):
            if label not in example.unlabelled:
                guess = coco_box(number, label, corners, example.size, score=float(confidence))
                guesses.append(guess)

    categories = [{"id": number, "name": name} for number, name in enumerate(dataset.labels)]
    truth, answer = (
        COCO({"images": images, "categories": categories, "annotations": _numbered(entries)})
        for entries in (truths, guesses)
    )
    evaluation = COCOeval_faster(truth, answer, "bbox", print_function=lambda *_: None)
    # Objects of all sizes, and 100 boxes a frame. COCO's other cases would only cost time.
    asked = evaluation.params
    asked.areaRng, asked.areaRngLbl, asked.maxDets = asked.areaRng[:1], ["all"], [100]
    evaluation.evaluate()
    evaluation.accumulate()
    precision, scores = (evaluation.eval[key][..., 0, 0] for key in ("precision", "scores"))
    present = np.flatnonzero(precision[0, 0] >= 0)
    labels = tuple(dataset.labels[index] for index in present)
    return Metrics(labels, precision[..., present], scores[0][:, present])


def loss_interval(
    dataset: Dataset, before: Sequence[Found], after: Sequence[Found], rounds: int = 100
) -> tuple[float, float]:
    """The 95% interval of the mAP lost, from resampling the frames of both alike."""
    rng = np.random.default_rng(0)
    losses = []
    for _ in range(rounds):
        drawn = rng.integers(len(before), size=len(before))
        resampled = replace(dataset, examples=[dataset.examples[index] for index in drawn])
        if resampled.used_labels:
            first, second = (
                score(resampled, [found[i] for i in drawn]) for found in (before, after)
            )
            losses.append(first.summary()["mAP"] - second.summary()["mAP"])
    low, high = np.percentile(losses, [2.5, 97.5])
    return round(float(low), 2), round(float(high), 2)


def overlaps(a: NDArray[np.floating], b: NDArray[np.floating]) -> NDArray[np.floating]:
    """The IoU of each of (n, 4) corners with each of (m, 4), as (n, m)."""
    first, second = (from_corners(torch.tensor(corners).float()) for corners in (a, b))
    return iou(first[:, None], second).numpy()


def coco_box(
    image: int, label: int, corners: NDArray[np.floating], size: tuple[int, int], **more: float
) -> dict[str, Any]:
    (x1, y1, x2, y2), (width, height) = corners.tolist(), size
    box = [x1 * width, y1 * height, (x2 - x1) * width, (y2 - y1) * height]
    return {
        "image_id": image,
        "category_id": int(label),
        "bbox": box,
        "area": box[2] * box[3],
        **more,
    }


def _numbered(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"id": number, **entry} for number, entry in enumerate(entries, 1)]
