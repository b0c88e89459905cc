"""A camera's rules, as the cameras file gives them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import cv2
import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from icfusion._values import Value
from icfusion.cameras.outlines import Points, crosses_itself
from icfusion.cameras.schedule import spans

Direction = Literal["left", "right", "up", "down"]

WHOLE_FRAME: Points = ((0, 0), (1, 0), (1, 1), (0, 1))
_MOST_POINTS = 1000
_LEAST_AREA = 1e-6  # of the frame's


def _are_periods(periods: tuple[str, ...]) -> tuple[str, ...]:
    for period in periods:
        spans(period)
    return periods


_Fraction = Annotated[float, Field(ge=0, le=1)]
_Periods = Annotated[
    tuple[str, ...],
    Field(min_length=1),
    AfterValidator(_are_periods),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class Shape(Value):
    """Points, and the classes that they concern. A plain list stands for the points alone."""

    points: Points = Field(max_length=_MOST_POINTS)
    classes: Annotated[tuple[str, ...], Field(min_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_plain_points(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping | Shape) else {"points": given}

    @model_validator(mode="after")
    def _is_in_the_frame(self) -> Self:
        if not all(0 <= value <= 1 for point in self.points for value in point):
            raise ValueError("expected [x, y] points as fractions of the frame, from 0 to 1")
        self._check_points()
        return self

    def _check_points(self) -> None:
        if crosses_itself(self.points):
            raise ValueError("its sides cross. Give the corners in order around the area")
        corners = np.array(self.points, np.float32)
        if len(corners) < 3 or cv2.contourArea(corners) < _LEAST_AREA:
            raise ValueError("expected three corners or more, in order around an area")


class Mask(Shape):
    """An area in which nothing counts."""


class Rule(Shape):
    min_score: _Fraction = 0
    """The best score of the track so far must reach this, as well as the camera's threshold."""
    min_size: tuple[_Fraction, _Fraction] = (0, 0)
    max_size: tuple[_Fraction, _Fraction] = (1, 1)
    """The box's width and height, as fractions of the frame's."""
    cooldown_s: float = Field(default=0, ge=0)
    schedule: _Periods | None = None

    @model_validator(mode="after")
    def _some_size_fits(self) -> Self:
        if any(low >= high for low, high in zip(self.min_size, self.max_size, strict=True)):
            raise ValueError("expected min_size below max_size, in both width and height")
        return self


class Zone(Rule):
    dwell_s: float | None = Field(default=None, gt=0)
    count_still: bool = False
    """Whether what has never moved counts too."""


class Line(Rule):
    direction: Direction | None = None

    @property
    def directions(self) -> tuple[Direction, Direction]:
        """As seen in the picture: the ways that `outlines.crossing` calls -1 and 1."""
        (x1, y1), (x2, y2) = self.points[0], self.points[-1]
        if abs(y2 - y1) >= abs(x2 - x1):
            return ("right", "left") if y2 > y1 else ("left", "right")
        return ("up", "down") if x2 > x1 else ("down", "up")

    def _check_points(self) -> None:
        if len(self.points) < 2 or self.points[0] == self.points[-1]:
            raise ValueError("expected two points or more, with the last apart from the first")
        if self.direction not in (None, *self.directions):
            ways = " or ".join(sorted(self.directions))
            raise ValueError(f"direction: this line is crossed {ways}, not {self.direction}")


class Heat(Rule):
    """With `classes`, it watches each such object in the area. Without, the area itself."""

    points: Points = Field(default=WHOLE_FRAME, max_length=_MOST_POINTS)
    above_celsius: float = Field(gt=-273.15)
    for_s: float = Field(default=2, ge=0)

    @model_validator(mode="after")
    def _filters_have_objects(self) -> Self:
        filters = self.min_score, self.min_size, self.max_size
        if self.classes is None and filters != (0, (0, 0), (1, 1)):
            raise ValueError("min_score, min_size and max_size are for objects, so give classes")
        return self
