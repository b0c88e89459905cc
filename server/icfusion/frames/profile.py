"""Camera profiles: how to read one camera's frames."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from icfusion._values import Value
from icfusion.frames.geometry import Region
from icfusion.frames.palettes import Palette
from icfusion.frames.pixels import MAX_PIXELS, MIN_SIDE
from icfusion.frames.temperature import is_a_scene
from icfusion.frames.units import Unit, scale_of

Align = Literal["auto", "stretch"]
Detail = Literal["auto", "full"]
Number = Annotated[float, Field(gt=-1e9, lt=1e9)]
Row = tuple[Number, Number, Number]
Side = Annotated[int, Field(gt=0, le=MAX_PIXELS)]


def _not_empty(region: Region) -> Region:
    if region[2] - region[0] < MIN_SIDE or region[3] - region[1] < MIN_SIDE:
        raise ValueError(f"expected [x1, y1, x2, y2], at least {MIN_SIDE} pixels wide and high")
    return region


def _invertible(rows: tuple[Row, Row, Row]) -> tuple[Row, Row, Row]:
    if np.linalg.matrix_rank(rows) < 3:
        raise ValueError("the matrix has no inverse")
    return rows


Crop = Annotated[
    tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt],
    AfterValidator(_not_empty),
]


class Profile(Value):
    """What is known about one camera. Positions are in the pixels of whole, upright frames."""

    homography: Annotated[tuple[Row, Row, Row], AfterValidator(_invertible)] | None = None
    """Maps thermal pixels to RGB pixels."""
    rgb_size: tuple[Side, Side] | None = None
    ir_size: tuple[Side, Side] | None = None
    """The sizes that the positions refer to. With them, the profile fits a sub-stream too."""
    crop: Crop | None = None
    """The part of the thermal frame to use."""
    rgb_crop: Crop | None = None
    align: Align = "auto"
    detail: Detail = "auto"
    realign: bool = True
    """Off keeps the alignment fixed, even with a model that corrects drift."""
    palette: Palette = "auto"
    range: tuple[Number, Number] | None = None
    """The thermal values that become black and white, in the frame's own numbers."""
    unit: Unit | None = None
    threshold: float | None = Field(default=None, ge=0, le=1)
    classes: Annotated[tuple[str, ...], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range: expected [low, high], with low below high")
        if self.range and self.unit and not is_a_scene(*self.range, self.unit):
            low, high = (f"{scale_of(self.unit).celsius(end):.0f}" for end in self.range)
            raise ValueError(
                f"range: as {self.unit} it is {low} to {high} degrees Celsius. "
                "Give it in the frame's own numbers"
            )
        return self
