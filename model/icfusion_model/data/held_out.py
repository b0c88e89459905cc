"""Holding frames out of training, and telling later which frames those were."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

from icfusion.errors import DatasetError
from icfusion_model.data.dataset import Dataset

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.15
_STRETCHES = 3
_NOTED_OF_EACH_SET = 16  # enough to know a set again, and the note stays short


def divided(dataset: Dataset, held: Sequence[bool]) -> tuple[Dataset, Dataset]:
    """The frames to train on, and those that are `held`."""
    kept = [not each for each in held]
    train, val = (list(compress(dataset.examples, chosen)) for chosen in (kept, held))
    return replace(dataset, examples=train), replace(dataset, examples=val)


def stretches(count: int) -> list[bool]:
    """A few runs of frames to hold out. Single ones would have near twins in training."""
    if count < 2:
        raise DatasetError("one pair cannot both train and validate. Add more, or give --val")
    held = [to_end * _STRETCHES / count % 1 < _HELD_OUT_SHARE for to_end in reversed(range(count))]
    return [False, *held[1:]]


def note(trained: Sequence[Dataset], held_out: Sequence[Dataset]) -> dict[str, str]:
    """For a model's provenance: fingerprints of some training frames, and of all held-out ones."""
    some = (each.examples[:: -(-len(each.examples) // _NOTED_OF_EACH_SET)] for each in trained)
    return {
        "trained_on": " ".join(example.fingerprint() for part in some for example in part),
        "held_out": " ".join(e.fingerprint() for each in held_out for e in each.examples),
    }


def unseen_part(dataset: Dataset, provenance: Mapping[str, str]) -> Dataset:
    """Of a set that a model was trained on, the frames that were held out. Of another, all."""
    trained, held = (set(provenance.get(key, "").split()) for key in ("trained_on", "held_out"))
    fingerprints = [example.fingerprint() for example in dataset.examples] if trained else []
    if trained.isdisjoint(fingerprints):
        return dataset
    if held.isdisjoint(fingerprints):
        log.warning("The model was trained on these frames, so their scores flatter it")
        return dataset
    _, unseen = divided(dataset, [each in held for each in fingerprints])
    log.info(
        "The model was trained on this set. Scoring the %d of its %d pairs that were held out",
        len(unseen.examples), len(fingerprints),
    )  # fmt: skip
    return unseen
