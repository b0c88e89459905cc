"""One round of learning, and the folder that it leaves for the next."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from icfusion._files import atomic_write
from icfusion.runtime.loading import LoadedModel
from icfusion.runtime.model_file import content_id
from icfusion_model.data.dataset import Dataset
from icfusion_model.data.sets import TrainingSet
from icfusion_model.data.writer import write_dataset
from icfusion_model.learning.focus import focused
from icfusion_model.learning.lessons import Moment, as_datasets
from icfusion_model.learning.split import Split
from icfusion_model.training.processes import Process
from icfusion_model.training.recipe import Recipe
from icfusion_model.training.run import Run
from icfusion_model.training.splits import TrainingData
from icfusion_model.training.start import load_start

_FOLDER = "models"


class Round:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.checkpoint, self.model = folder / "best.pt", folder / "model.onnx"
        self.previous_model = folder / "previous.onnx"
        self._learnt = folder / "learnt.json"

    @classmethod
    def new(cls, history: Path) -> Self:
        return cls(history / _FOLDER / f"learned-{datetime.now(UTC):%Y%m%d-%H%M%S}")

    @classmethod
    def that_made(cls, model: LoadedModel, history: Path) -> Self | None:
        rounds = (cls(path.parent) for path in (history / _FOLDER).glob("*/model.onnx"))
        return next((r for r in rounds if content_id(r.model.read_bytes()) == model.id), None)

    def learnt(self) -> list[Moment]:
        """Of all the frames that its model was trained on, in this round and in earlier ones."""
        return [Moment(*moment) for moment in json.loads(self._learnt.read_text())]

    def train(
        self,
        split: Split,
        labels: tuple[str, ...],
        learnt: list[Moment],
        recipe: Recipe,
        process: Process,
    ) -> None:
        for part, lessons in (("train", split.train), ("val", split.held_out)):
            for number, dataset in enumerate(as_datasets(lessons, labels), 1):
                write_dataset(dataset, self.folder / f"data/{part}/{number}", "Reviewed frames")
        moments = {*learnt, *(lesson.moment for lesson in split.train)}
        with atomic_write(self._learnt) as file:
            file.write(json.dumps(sorted(moments)).encode())

        lessons = [focused(lesson, len(labels)) for lesson in split.train]
        sets = [TrainingSet(each, len(each.examples)) for each in as_datasets(lessons, labels)]
        # The run gets no held-out frame, or it would choose its step and threshold on them.
        data = TrainingData(
            labels, sets, [Dataset(labels, [])], {}, {"frames": str(len(split.train))}
        )
        Run(recipe, load_start(recipe), data, self.folder, process).finish()
        (self.folder / "last.pt").unlink()  # it is large, and a round is never resumed
