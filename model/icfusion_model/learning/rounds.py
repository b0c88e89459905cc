"""One round of learning, and the folder that it leaves for the next."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from icfusion._files import atomic_write
from icfusion._values import Value
from icfusion.errors import ConfigError
from icfusion.runtime.loading import LoadedModel
from icfusion.runtime.model_file import STARTER, ModelFile, content_id
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.data.dataset import Dataset
from icfusion_model.data.sets import TrainingSet
from icfusion_model.data.writer import write_dataset
from icfusion_model.learning.focus import focused
from icfusion_model.learning.lessons import Lesson, Moment, as_datasets
from icfusion_model.learning.restraint import least_share
from icfusion_model.learning.split import Split
from icfusion_model.torch_engine import load_torch_model
from icfusion_model.training.processes import Process
from icfusion_model.training.recipe import Recipe
from icfusion_model.training.run import Run
from icfusion_model.training.splits import TrainingData
from icfusion_model.training.start import Start, drawn_towards

_FOLDER, _CHECKPOINT, _MODEL, _LEARNT = "models", "best.pt", "model.onnx", "learnt.json"


class _Learnt(Value):
    format: Literal[1] = 1
    moments: list[Moment]


def start_for(serving: ModelFile, history: Path, given: Path | None) -> Start:
    """The checkpoint that the serving model was exported from, described as that model is."""
    if (path := given or _known_checkpoint(serving, history)) is None:
        raise ConfigError("give the serving model's checkpoint, with --start-from")
    checkpoint, about = load_checkpoint(path, need_labels=False), serving.metadata.description
    if checkpoint.network.classes != len(about.labels):
        raise ConfigError(f"{path} has other classes than the serving model")
    # Export may have named the classes, and a class of another name would be learnt afresh.
    return Start(path, replace(checkpoint, description=about))


def _known_checkpoint(serving: ModelFile, history: Path) -> Path | None:
    known = {path: path.with_name(_CHECKPOINT) for path in history.glob(f"{_FOLDER}/*/{_MODEL}")}
    for model, checkpoint in {STARTER: STARTER_CHECKPOINT, **known}.items():
        if content_id(model.read_bytes()) == serving.id:
            return checkpoint
    return None


def learnt_by(start: Start) -> list[Moment]:
    """Of all the reviewed frames that it was trained on, in any earlier round."""
    path = start.path.with_name(_LEARNT)
    return _Learnt.model_validate_json(path.read_bytes()).moments if path.exists() else []


class Round:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.checkpoint, self.model = folder / _CHECKPOINT, folder / _MODEL
        self.previous_model = folder / "previous.onnx"

    @classmethod
    def new(cls, history: Path) -> Self:
        return cls(history / _FOLDER / f"learned-{datetime.now(UTC):%Y%m%d-%H%M%S}")

    def train(self, start: Start, split: Split, recipe: Recipe, process: Process) -> None:
        about = start.checkpoint.description
        labels = about.labels
        for part, lessons in (("train", split.train), ("val", split.held_out)):
            for number, dataset in enumerate(as_datasets(lessons, labels), 1):
                write_dataset(dataset, self.folder / f"data/{part}/{number}", "Reviewed frames")
        moments = {*learnt_by(start), *(lesson.moment for lesson in split.train)}
        with atomic_write(self.folder / _LEARNT) as file:
            file.write(_Learnt(moments=sorted(moments)).model_dump_json().encode())

        lessons = [focused(lesson, len(labels)) for lesson in split.train]
        sets = [TrainingSet(each, len(each.examples)) for each in as_datasets(lessons, labels)]
        # The run gets no held-out frame, or it would choose its step and threshold on them.
        data = TrainingData(
            labels, sets, [Dataset(labels, [])], {}, {"frames": str(len(split.train))}
        )
        recipe = recipe.model_copy(update={"start": str(start.path)})
        Run(recipe, start, data, self.folder, process).finish()
        (self.folder / "last.pt").unlink()  # it is large, and a round is never resumed

        # So short a run teaches no network to do without a sensor, nor makes it forget how to.
        result, sensors = load_checkpoint(self.checkpoint), about.input.optional_sensors
        spec = result.description.input.model_copy(update={"optional_sensors": sensors})
        described = result.description.model_copy(update={"input": spec})
        replace(result, description=described).save(self.checkpoint)

    def restrain(self, start: Start, lessons: Sequence[Lesson]) -> float:
        """Draws the checkpoint back towards the start. Returns the share of the change it keeps."""
        trained = load_checkpoint(self.checkpoint)

        def keep(share: float) -> None:
            network = drawn_towards(trained.network, start.checkpoint.network, 1 - share)
            replace(trained, network=network).save(self.checkpoint)

        def model_with(share: float) -> LoadedModel:
            keep(share)
            return load_torch_model(self.checkpoint, "fp32", "cpu")

        keep(share := least_share(lessons, model_with))
        return share
