"""A pair's detections, as the tracker takes them."""

import math
from collections.abc import Sequence

FAINT_SHARE = 0.5
"""Of the threshold. A detection this faint cannot start a track, but may keep one going."""

_LEAST_SIDE = 0.002  # so that an empty box divides nothing by zero


class Sighting:
    """Lengths are in widths of the frame, down as well as across."""

    __slots__ = ("box", "height", "label", "row", "score", "size", "sure", "width", "x", "y")

    def __init__(
        self,
        row: int,
        label: str,
        score: float,
        sure: bool,
        box: Sequence[float],
        place: tuple[float, float, float, float],
    ) -> None:
        self.row, self.label, self.score = row, label, score
        self.sure = sure
        """Whether the score reaches the camera's threshold."""
        self.box = box
        """In pixels, as the result gives it."""
        self.x, self.y, width, height = place
        """The middle of the bottom edge, where the object stands."""
        self.width = width = width if width > _LEAST_SIDE else _LEAST_SIDE
        self.height = height = height if height > _LEAST_SIDE else _LEAST_SIDE
        self.size = math.sqrt(width * height)
        """The scale of all tolerances. An upright person's is about a metre."""

    def overlap(self, other: Sighting) -> float:
        """Intersection over union."""
        across = (self.width + other.width) / 2 - abs(self.x - other.x)
        if across <= 0:
            return 0
        down = min(self.y, other.y) - max(self.y - self.height, other.y - other.height)
        shared = min(across, self.width, other.width) * max(down, 0)
        return shared / (self.size**2 + other.size**2 - shared)

    def shift_from(self, other: Sighting) -> float:
        """How far the whole box has moved or grown. One edge alone moves when a part is hidden."""
        wider, taller = self.width - other.width, self.height - other.height
        across = abs(self.x - other.x) - abs(wider) / 2
        down = abs(self.y - other.y - taller / 2) - abs(taller) / 2
        return across if across > down else down
