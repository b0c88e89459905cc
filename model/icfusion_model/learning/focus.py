"""Teaching only what a reviewer has judged.

A reviewer looks at an alarm's box, and not at the whole frame. And with all else taught as
background, a few frames of one scene make a model doubt everything that is not in them.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from icfusion_model.learning.lessons import Lesson


def focused(lesson: Lesson, classes: int) -> Lesson:
    """A class is background only in its false boxes, and in other classes' right ones."""
    example, crowds = lesson.example, list(lesson.example.crowds)
    for number in range(classes):
        false = lesson.false_corners[lesson.false_classes == number]
        denied = np.vstack([false, example.corners[example.classes != number]])
        crowds += [(number, region) for region in all_but(denied)]
    return replace(lesson, example=replace(example, crowds=crowds))


def all_but(boxes: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    """Rectangles that cover the frame outside these (n, 4) corners, in upright strips."""
    for left, right in pairwise(np.unique([0, 1, *boxes[:, 0], *boxes[:, 2]])):
        in_strip = boxes[(boxes[:, 0] < right) & (left < boxes[:, 2])]
        free_from = 0.0
        for top, bottom in [*sorted(in_strip[:, [1, 3]].tolist()), [1.0, 1.0]]:
            if free_from < top:
                yield np.array([left, free_from, right, top], np.float32)
            free_from = max(free_from, bottom)
