"""The geometry of rules."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import cv2
import numpy as np

Point = tuple[float, float]
Points = tuple[Point, ...]


def in_widths(fractions: Points, aspect: float) -> Points:
    """From fractions of the frame to widths of it, which measure alike in every direction."""
    return tuple((x, y * aspect) for x, y in fractions)


def crossing(start: Point, end: Point, a: Point, b: Point) -> tuple[Point, int] | None:
    """Where a step crosses the side from `a` to `b`, and 1 or -1 for the way that it does.

    A point on a line counts to one side of it, so a path through a corner crosses once.
    """
    (x1, y1), (x2, y2), (ax, ay), (bx, by) = start, end, a, b
    before = (bx - ax) * (y1 - ay) - (by - ay) * (x1 - ax)
    after = (bx - ax) * (y2 - ay) - (by - ay) * (x2 - ax)
    if (before > 0) == (after > 0):
        return None
    dx, dy = x2 - x1, y2 - y1
    if (dx * (ay - y1) > dy * (ax - x1)) == (dx * (by - y1) > dy * (bx - x1)):
        return None
    share = before / (before - after)
    return (x1 + share * dx, y1 + share * dy), 1 if after > 0 else -1


def crosses_itself(corners: Points) -> bool:
    """Whether two sides of a polygon cross. Touching is no crossing."""

    def separates(side: Points, ends: Points) -> bool:
        (x1, y1), (x2, y2) = side
        first, second = ((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1) for x, y in ends)
        return first * second < 0

    sides = pairwise((*corners, *corners[:1]))
    return any(separates(a, b) and separates(b, a) for a, b in combinations(sides, 2))


class Outline:
    """A line through some points."""

    def __init__(self, points: Points) -> None:
        self._sides = list(pairwise(points))
        xs, ys = zip(*points, strict=True)
        self._bounds = min(xs), min(ys), max(xs), max(ys)

    def is_near(self, path: Sequence[Point]) -> bool:
        """A quick test of bounds. A path for which it is false cannot touch the outline."""
        if len(path) != 2:
            return True
        (x1, y1), (x2, y2) = path
        left, top, right, bottom = self._bounds
        return not (
            (x1 < left and x2 < left)
            or (x1 > right and x2 > right)
            or (y1 < top and y2 < top)
            or (y1 > bottom and y2 > bottom)
        )

    def crossings(self, path: Sequence[Point]) -> Iterator[tuple[Point, int]]:
        for start, end in pairwise(path):
            for a, b in self._sides:
                if found := crossing(start, end, a, b):
                    yield found

    def distance(self, point: Point) -> float:
        """To the nearest side."""
        (x, y), nearest = point, math.inf
        for (ax, ay), (bx, by) in self._sides:
            px, py, dx, dy = x - ax, y - ay, bx - ax, by - ay
            along = min(1, max(0, (px * dx + py * dy) / (dx * dx + dy * dy or 1)))
            nearest = min(nearest, math.hypot(px - along * dx, py - along * dy))
        return nearest


class Area(Outline):
    """A polygon."""

    def __init__(self, corners: Points) -> None:
        super().__init__((*corners, corners[0]))
        self._corners = np.array(corners, np.float32)

    def contains(self, point: Point) -> bool:
        left, top, right, bottom = self._bounds
        if not (left <= point[0] <= right and top <= point[1] <= bottom):
            return False
        return cv2.pointPolygonTest(self._corners, point, False) >= 0
