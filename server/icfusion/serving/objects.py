"""The network's queries for one view, to objects: one class and one box for each."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.runtime.engine import Outputs

_SAME_IOU = 0.8
# Networks repeat near objects loosely, whereas far people who overlap so much are often two.
_SAME_IOU_IF_NEAR = 0.6
_NEAR_FROM = 0.06  # of the view's area


class Objects(NamedTuple):
    """Parallel arrays of n objects, best first."""

    classes: NDArray[np.intp]
    scores: NDArray[np.float64]
    boxes: NDArray[np.float32]
    """(n, 4), as fractions of the view"""


def objects_in(outputs: Outputs, least_score: float) -> Objects:
    """Each query gives its best class. One that repeats a better query scores zero."""
    best = outputs.scores.max(axis=1).astype(np.float64).round(6)
    queries = np.flatnonzero(best >= least_score)
    classes, scores = outputs.scores[queries].argmax(axis=1), best[queries]
    boxes = outputs.boxes[queries].clip(0, 1)
    if len(queries) > 1:
        scores = _without_repeats(classes, scores, boxes)
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= least_score)]
    return Objects(classes[order], scores[order], boxes[order])


def _without_repeats(
    classes: NDArray[np.intp], scores: NDArray[np.float64], boxes: NDArray[np.float32]
) -> NDArray[np.float64]:
    rectangles = boxes.astype(np.float64)
    rectangles[:, 2:] -= rectangles[:, :2]
    rectangles[:, 0] += 2 * classes  # so that boxes of different classes never overlap

    def survivors(among: NDArray[np.float64], same_iou: float) -> NDArray[np.float64]:
        kept, left = cv2.dnn.NMSBoxes(rectangles, among, 0, same_iou), np.zeros_like(among)  # type: ignore[arg-type]
        left.put(kept, among.take(kept))
        return left

    near = rectangles[:, 2] * rectangles[:, 3] >= _NEAR_FROM
    if np.count_nonzero(near) > 1:
        scores = np.where(near, survivors(scores * near, _SAME_IOU_IF_NEAR), scores)
    return survivors(scores, _SAME_IOU)
