"""A model's boxes in place of missing labels."""

from dataclasses import replace

import numpy as np

from icfusion.runtime.loading import LoadedModel
from icfusion_model.data.dataset import Dataset
from icfusion_model.evaluation import find_all, with_profile

DOUBTFUL_SHARE = 0.5
"""Down to this share of its threshold, what the teacher sees is no background."""


def taught(
    dataset: Dataset, teacher: LoadedModel, threshold: float | None = None, *, doubts: bool = True
) -> Dataset:
    """The teacher's boxes for each unlabelled class that it knows. Its `doubts` become crowds.

    It sees each frame once, whole and with all its sensors, whatever the student is shown later.
    """
    own = [label.casefold() for label in dataset.labels]
    theirs = [label.casefold() for label in teacher.description.labels]
    number = np.array([own.index(label) if label in own else -1 for label in theirs])
    known = frozenset(number.tolist())
    if not any(example.unlabelled & known for example in dataset.examples):
        return dataset

    threshold = teacher.description.threshold if threshold is None else threshold
    # A camera's choice of classes would leave the others as background.
    profile = dataset.profile.model_copy(update={"classes": None})
    detect = with_profile(teacher, profile, threshold * DOUBTFUL_SHARE if doubts else threshold)
    examples = []
    for example, found in zip(dataset.examples, find_all(detect, dataset), strict=True):
        corners, classes = found.corners.astype(np.float32), number[found.classes]
        wanted = np.isin(classes, [*example.unlabelled]) & (corners[:, 2:] > corners[:, :2]).all(1)
        sure, doubtful = wanted & (found.scores >= threshold), wanted & (found.scores < threshold)
        crowds = zip(classes[doubtful].tolist(), corners[doubtful], strict=True)
        examples.append(
            replace(
                example,
                corners=np.concatenate([example.corners, corners[sure]]),
                classes=np.concatenate([example.classes, classes[sure]]),
                crowds=[*example.crowds, *crowds],
                unlabelled=example.unlabelled - known,
            )
        )
    return replace(dataset, examples=examples)
