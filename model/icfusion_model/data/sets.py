"""The data sets of one run, as the user lists them."""

import re
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import Field, PositiveFloat, model_validator

from icfusion._values import Value
from icfusion.frames.names import Sensor
from icfusion_model.data.augment import Range
from icfusion_model.data.dataset import Dataset
from icfusion_model.settings_files import load_settings

_SHIPPED = Path(__file__).parents[1] / "recipes/sets"


class SetEntry(Value):
    folder: Path
    share: PositiveFloat | None = None
    """How often it is drawn, next to the other sets. By default, its number of frames."""
    scales: Range | None = None
    """In place of the recipe's."""
    hold_out: re.Pattern[str] | None = None
    """Frames in whose names this is found validate, and do not train."""
    more_boxes: Path | None = None
    sensor: Sensor | None = None
    camera: str | None = None
    every: PositiveFloat = 1.0


class _SetsFile(Value):
    sets: tuple[SetEntry, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _shares_compare(self) -> Self:
        if len({entry.share is None for entry in self.sets}) > 1:
            raise ValueError("give every set a share, or none")
        return self


class TrainingSet(NamedTuple):
    dataset: Dataset
    share: float = 1.0
    scales: Range | None = None


def load_sets(name_or_path: str, root: Path) -> list[SetEntry]:
    """The file's paths count from `root`."""
    return [
        entry.model_copy(
            update={
                "folder": root / entry.folder,
                "more_boxes": entry.more_boxes and root / entry.more_boxes,
            }
        )
        for entry in load_settings(_SetsFile, name_or_path, _SHIPPED).sets
    ]
