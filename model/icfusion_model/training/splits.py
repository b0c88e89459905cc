"""The training and validation sets of a run, under one list of labels."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from icfusion.errors import DatasetError
from icfusion_model.data.dataset import Dataset, Example
from icfusion_model.data.reader import FOR_SCORING, FOR_TRAINING, Reader

log = logging.getLogger(__name__)

_HELD_OUT = 0.15
_HELD_OUT_STRETCHES = 3


def read_train_and_val(
    reader: Reader,
    data: Path,
    val_data: Path | None = None,
    labels: Sequence[str] | None = None,
    more_boxes: Path | None = None,
) -> tuple[Dataset, Dataset]:
    train = reader.read(data, FOR_TRAINING)
    if more_boxes:
        train = train.completed_by(reader.read(data, FOR_TRAINING, more_boxes))
    if not train.used_labels:
        raise DatasetError(f"{data} has no boxes to learn from")
    names = tuple(labels or train.used_labels)

    val = reader.read(val_data, FOR_SCORING) if val_data else reader.find(data, ("val", "test"))
    if val is None:
        train, val = _hold_out(train)
    train, val = train.in_terms_of(names), val.in_terms_of(names)
    if not val.used_labels:
        raise DatasetError("the validation pairs have no boxes. Give others with --val")
    log.info(
        "%d pairs to train on and %d to validate on, of %s",
        len(train.examples), len(val.examples), ", ".join(names),
    )  # fmt: skip
    return train, val


def _hold_out(dataset: Dataset) -> tuple[Dataset, Dataset]:
    """Validate on a few stretches. Single frames would have near twins among the training ones."""
    count = len(dataset.examples)
    if count < 2:
        raise DatasetError("one pair cannot both train and validate. Add more, or give --val")
    train: list[Example] = []
    val: list[Example] = []
    for place, example in enumerate(dataset.examples):
        from_end = (count - 1 - place) * _HELD_OUT_STRETCHES / count
        (val if from_end % 1 < _HELD_OUT else train).append(example)
    if not train:
        train, val = val[:-1], val[-1:]
    return replace(dataset, examples=train), replace(dataset, examples=val)
