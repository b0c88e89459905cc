"""The training and validation sets of a run, under one list of labels."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from icfusion.errors import DatasetError
from icfusion.frames import Profile
from icfusion.runtime.loading import LoadedModel
from icfusion_model.data import held_out
from icfusion_model.data.dataset import Dataset, pooled
from icfusion_model.data.reader import FOR_SCORING, FOR_TRAINING, Reader
from icfusion_model.data.sets import SetEntry, TrainingSet
from icfusion_model.teaching import taught
from icfusion_model.torch_engine import load_torch_model
from icfusion_model.training.start import Start

log = logging.getLogger(__name__)

_FOR_VALIDATION = ("val", "test")


@dataclass(frozen=True)
class TrainingData:
    labels: tuple[str, ...]
    sets: list[TrainingSet]
    val: list[Dataset]
    identity: dict[str, object]
    """What must stay the same for a run to resume."""
    provenance: dict[str, str]

    @property
    def frames(self) -> int:
        return sum(len(each.dataset.examples) for each in self.sets)


@dataclass
class _Parts:
    entry: SetEntry
    train: Dataset
    is_labelled: bool
    val: list[Dataset] = field(default_factory=list)
    """The split that the user made."""
    held: list[Dataset] = field(default_factory=list)
    """What was taken out of the training frames."""

    def hold_out(self, chosen: Sequence[bool]) -> None:
        self.train, held = held_out.divided(self.train, chosen)
        self.held.append(held)


def gather(
    entries: Sequence[SetEntry],
    reader_for: Callable[[SetEntry], Reader],
    val: Path | None = None,
    labels: Sequence[str] | None = None,
    start: Start | None = None,
    teacher: LoadedModel | None = None,
    device: str = "cpu",
) -> TrainingData:
    """Without a `teacher`, the `start` labels its classes that no set does, or they would fade."""
    sets = [_read(entry, reader_for(entry), teacher is not None, val is None) for entry in entries]
    names = tuple(labels or _labels(sets, start, teacher))
    scored = [reader_for(SetEntry(folder=val)).read(val, FOR_SCORING)] if val else []
    scored += _validation(sets, needed=not scored)
    scored = [dataset.in_terms_of(names) for dataset in scored]
    train = [parts.train.in_terms_of(names) for parts in sets]
    identity = _identity(sets, train + scored) | {"teacher": teacher and teacher.id}
    provenance = held_out.note(train, [held for parts in sets for held in parts.held])

    never_labelled = frozenset.intersection(*(e.unlabelled for e in pooled(train).examples))
    if not teacher and start and start.knows(names) and never_labelled:
        teacher = load_torch_model(start.path, "auto", device, start.checkpoint.description.labels)
    if teacher:
        provenance["teacher"] = teacher.description.name
        train = [_taught(data, parts, teacher) for data, parts in zip(train, sets, strict=True)]
        if not pooled(scored).used_labels and not any(parts.is_labelled for parts in sets):
            log.info("Validation is model-labelled too, so scores show agreement with the teacher")
            scored = [taught(dataset, teacher) for dataset in scored]
    if not pooled(train).used_labels:
        raise DatasetError("the training frames have no boxes to learn from")
    if not pooled(scored).used_labels:
        raise DatasetError("the validation pairs have no boxes. Give others with --val")

    count = len(pooled(train).examples)
    log.info(
        "%d frames to train on and %d to validate on, of %s",
        count, len(pooled(scored).examples), ", ".join(names),
    )  # fmt: skip
    weighted = [
        TrainingSet(dataset, entry.share or len(dataset.examples), entry.scales)
        for dataset, entry in zip(train, entries, strict=True)
    ]
    return TrainingData(names, weighted, scored, identity, provenance | {"frames": str(count)})


def _read(entry: SetEntry, reader: Reader, has_teacher: bool, own_val: bool) -> _Parts:
    stock = reader.take_stock(entry.folder)
    if not has_teacher:
        stock.require_labels(". To learn from unlabelled frames, give a --teacher")
    parts = _Parts(entry, reader.split_of(stock, FOR_TRAINING), stock.is_labelled)
    if entry.more_boxes:
        second = reader.read(entry.folder, FOR_TRAINING, entry.more_boxes)
        parts.train = parts.train.completed_by(second)
    if own_val and stock.members.keys() & _FOR_VALIDATION:
        parts.val.append(reader.split_of(stock, _FOR_VALIDATION))
    if entry.hold_out:
        chosen = [bool(entry.hold_out.search(example.name)) for example in parts.train.examples]
        if len(set(chosen)) < 2:
            raise DatasetError(
                f"{entry.folder}: hold_out fits {'every' if chosen[0] else 'no'} frame. "
                f"Their names are like {parts.train.examples[0].name}"
            )
        parts.hold_out(chosen)

    absent = parts.train.examples[0].absent_sensors
    log.info(
        "%s: %d %s, with %s",
        entry.folder,
        len(parts.train.examples),
        "thermal frames" if "rgb" in absent else "RGB frames" if absent else "pairs",
        f"labels for {', '.join(parts.train.labels)}" if parts.is_labelled else "no labels",
    )
    return parts


def _labels(sets: list[_Parts], start: Start | None, teacher: LoadedModel | None) -> list[str]:
    """The boxes' classes. Unless one of those is new to the start, it keeps all of its own."""
    found = [label for parts in sets for label in parts.train.used_labels]
    if not found and teacher:
        found += teacher.description.labels
    if not found:
        raise DatasetError(f"{sets[0].entry.folder} has no boxes to learn from")
    spellings = {label.casefold(): label for label in reversed(found)}
    found = list(dict.fromkeys(spellings[label.casefold()] for label in found))
    earlier = start.checkpoint.description.labels if start else ()
    if start and start.knows(found):
        return [spellings.get(label.casefold(), label) for label in earlier]
    if dropped := [label for label in earlier if label.casefold() not in spellings]:
        log.info("The new model will not know %s. --labels can keep them", ", ".join(dropped))
    return found


def _validation(sets: list[_Parts], needed: bool) -> list[Dataset]:
    """Of the labelled sets, if there are any. Frames are held out only if nothing else serves."""
    chosen = [parts for parts in sets if parts.is_labelled] or (sets if needed else [])
    if needed and not any(parts.val or parts.held for parts in chosen):
        for parts in chosen:
            parts.hold_out(held_out.stretches(len(parts.train.examples)))
    return [dataset for parts in chosen for dataset in parts.val + parts.held]


def _has_gaps(dataset: Dataset) -> bool:
    return any(example.unlabelled for example in dataset.examples)


def _taught(dataset: Dataset, parts: _Parts, teacher: LoadedModel) -> Dataset:
    folder, about = parts.entry.folder, teacher.description
    if not _has_gaps(dataset):
        return dataset
    if not dataset.examples[0].absent_sensors.issubset(about.input.optional_sensors):
        if not parts.is_labelled:
            raise DatasetError(f"{folder} has one sensor and no labels, and the teacher needs both")
        log.info("%s: the teacher needs both sensors, so it adds no boxes here", folder)
        return dataset
    result = taught(dataset, teacher)
    before, after = (sum(len(e.classes) for e in each.examples) for each in (dataset, result))
    log.info("%s: %d boxes are model-labelled, by %s", folder, after - before, about.name)
    return result


def _identity(sets: list[_Parts], datasets: list[Dataset]) -> dict[str, object]:
    """From before any teaching, whose rounding differs between devices."""
    digest = hashlib.sha256()
    for example in pooled(datasets).examples:
        digest.update(example.fingerprint().encode())
        digest.update(example.corners.tobytes() + example.classes.tobytes())
    for parts in sets:
        digest.update(parts.entry.model_dump_json(include={"share", "scales"}).encode())
    # A camera's table also holds its sources and rules, which change no frame.
    shaping = Profile.model_fields.keys() - {"threshold", "classes"}
    return {
        "data": digest.hexdigest(),
        "labels": list(datasets[0].labels),
        "camera profile": [
            dataset.profile.model_dump(mode="json", include=shaping, exclude_defaults=True)
            for dataset in datasets
        ],
    }
