"""A set of frames and their boxes, whatever layout it came in."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from icfusion.errors import DatasetError
from icfusion.frames import Profile

_TELLING_FRAMES, _TELLING_BOXES = 20, 50
_SAME_OBJECT_SHARE = 0.5  # of the smaller box, inside the larger

Encoded = Path | bytes
"""A frame's file, or the content of one for a frame that was taken from a video."""


@dataclass(frozen=True)
class Example:
    name: str
    rgb: Encoded | None
    ir: Encoded | None
    size: tuple[int, int]
    """Width and height of the frame that the boxes were drawn on."""
    corners: NDArray[np.float32]
    """(n, 4), as fractions of the frame"""
    classes: NDArray[np.int64]
    """(n,), indices into the data set's labels"""
    crowds: list[tuple[int, NDArray[np.float32]]] = field(default_factory=list)
    """Classes and corners of regions that are neither object nor background."""
    unlabelled: frozenset[int] = frozenset()
    """Classes that may be in view without a box."""

    @property
    def absent_sensors(self) -> set[str]:
        return {name for name, frame in (("rgb", self.rgb), ("ir", self.ir)) if frame is None}

    def fingerprint(self) -> str:
        """Tells this frame from others, wherever its folder is and however it is labelled."""
        content = content_of(self.rgb or self.ir or b"")
        return f"{zlib.crc32(content, zlib.crc32(self.name.rpartition('/')[2].encode())):08x}"


def content_of(frame: Encoded) -> bytes:
    return frame.read_bytes() if isinstance(frame, Path) else frame


@dataclass(frozen=True)
class Dataset:
    labels: tuple[str, ...]
    """The classes that its label files name, with or without boxes."""
    examples: list[Example]
    profile: Profile = field(default_factory=Profile)
    """Of the camera that took the frames."""

    @property
    def used_labels(self) -> tuple[str, ...]:
        used = {int(index) for example in self.examples for index in example.classes}
        return tuple(self.labels[index] for index in sorted(used))

    @property
    def is_telling(self) -> bool:
        """Whether it is large enough to choose a threshold, or one of several models, on."""
        boxes = sum(len(example.classes) for example in self.examples)
        return len(self.examples) >= _TELLING_FRAMES and boxes >= _TELLING_BOXES

    def in_terms_of(self, labels: tuple[str, ...]) -> Dataset:
        """The same boxes, numbered by another list of labels. Names match whatever their case."""
        known = [label.casefold() for label in labels]
        if unknown := [label for label in self.used_labels if label.casefold() not in known]:
            raise DatasetError(
                f"the data has boxes of unknown classes: {', '.join(unknown)}. "
                f"The known ones are {', '.join(labels)}; leave others out with --ignore"
            )
        mine = [label.casefold() for label in self.labels]
        number = np.array([known.index(name) if name in known else -1 for name in mine], np.int64)
        unnamed = frozenset(range(len(labels))) - set(number.tolist())
        examples = [
            replace(
                example,
                classes=number[example.classes],
                crowds=[(int(number[i]), box) for i, box in example.crowds if number[i] >= 0],
                unlabelled=unnamed | {int(number[i]) for i in example.unlabelled if number[i] >= 0},
            )
            for example in self.examples
        ]
        return replace(self, labels=labels, examples=examples)

    def completed_by(self, other: Dataset) -> Dataset:
        """Add the objects that only a second labelling of the same frames has."""
        seconds = {example.name: example for example in other.in_terms_of(self.labels).examples}
        examples = [
            _with_missed_boxes(example, seconds[example.name])
            if example.name in seconds
            else example
            for example in self.examples
        ]
        return replace(self, examples=examples)


def pooled(datasets: Sequence[Dataset]) -> Dataset:
    """Sets with the same labels as one, for scoring. Their cameras' profiles are lost."""
    return Dataset(datasets[0].labels, [e for dataset in datasets for e in dataset.examples])


def _with_missed_boxes(first: Example, second: Example) -> Example:
    a, b = first.corners[:, None], second.corners[None]
    overlap = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0)
    smaller = np.minimum((a[..., 2:] - a[..., :2]).prod(2), (b[..., 2:] - b[..., :2]).prod(2))
    # Not IoU: one labelling may box a row of bicycles, and the other each bicycle.
    same = (overlap.prod(2) > _SAME_OBJECT_SHARE * smaller) & (
        first.classes[:, None] == second.classes
    )
    missed = ~same.any(axis=0)
    return replace(
        first,
        corners=np.concatenate([first.corners, second.corners[missed]]),
        classes=np.concatenate([first.classes, second.classes[missed]]),
    )
