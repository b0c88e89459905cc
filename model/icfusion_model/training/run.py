"""A training run: stages of steps, scored and saved as it goes, and resumed where it stopped."""

import logging
import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from icfusion.errors import ConfigError
from icfusion.frames import InputSpec
from icfusion.runtime.description import Description
from icfusion_model.checkpoint import Checkpoint, load_checkpoint
from icfusion_model.data.batches import Batch, Batches
from icfusion_model.data.cache import FrameCache
from icfusion_model.data.dataset import pooled
from icfusion_model.metrics import score
from icfusion_model.network import ICFusion
from icfusion_model.plots import plot_curves
from icfusion_model.training.learner import Learner
from icfusion_model.training.processes import Process
from icfusion_model.training.recipe import Recipe
from icfusion_model.training.splits import TrainingData
from icfusion_model.training.start import Start, drawn_towards, starting_point
from icfusion_model.training.validation import predict

log = logging.getLogger(__name__)

_SCORINGS = 16
_SAVE_EVERY_S = 60.0
_MOST_WORKERS = 16


class Run:
    def __init__(
        self,
        recipe: Recipe,
        start: Start | None,
        data: TrainingData,
        folder: Path,
        process: Process,
    ) -> None:
        self.recipe, self.start, self.data = recipe, start, data
        self.folder, self.process = folder, process
        self.val = pooled(data.val)
        self.steps_per_epoch = data.frames / (recipe.batch_size * process.total)
        self.stage_steps = [math.ceil(s.epochs * self.steps_per_epoch) for s in recipe.stages]
        self.steps = sum(self.stage_steps)

        torch.manual_seed(recipe.seed)
        last = folder / "last.pt"
        saved = process.from_leader(
            load_checkpoint(last) if process.leads and last.exists() else None
        )
        self.history: list[dict[str, float]] = []
        if saved is None:
            network, spec = starting_point(recipe, start, data.labels)
            self.description = self._describe(spec)
            self.learner = Learner(network, recipe, process.device)
            return
        earlier = saved.training["identity"] if saved.training else {}
        changed = [key for key, value in self._identity().items() if earlier.get(key) != value]
        if changed or saved.training is None:
            raise ConfigError(
                f"{folder} holds a run that differs in its {', '.join(changed)}. "
                f"Choose a new folder; to build on that run, add --start-from {last}"
            )
        self.description, self.history = saved.description, saved.training["history"]
        self.learner = Learner(saved.network, recipe, process.device)
        self.learner.restore(saved.training)
        log.info("Resuming at step %d of %d", self.learner.step, self.steps)

    def finish(self) -> None:
        learner, leads = self.learner, self.process.leads
        score_every = max(math.ceil(self.steps / _SCORINGS), round(self.steps_per_epoch))
        totals: dict[str, float] = defaultdict(float)
        saved_at = time.monotonic()
        with tqdm(total=self.steps, initial=learner.step, disable=None if leads else True) as bar:
            for batch in self._batches():
                torch.manual_seed(hash((self.recipe.seed, self.process.rank, learner.step)))
                for name, value in {**learner.learn(batch, self.steps), "steps": 1}.items():
                    totals[name] += value
                bar.update()
                scoring = learner.step % score_every == 0 or learner.step == self.steps
                saving = scoring or time.monotonic() - saved_at > _SAVE_EVERY_S
                if saving:
                    learner.check_finite()
                if leads and scoring:
                    count = totals.pop("steps")
                    self._score({name: total / count for name, total in totals.items()})
                    totals.clear()
                if saving:
                    if leads:
                        self._save_last()
                    saved_at = time.monotonic()

    def _batches(self) -> Iterator[Batch]:
        local_processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        spare_cores = min(_MOST_WORKERS, (os.process_cpu_count() or 1) // local_processes - 1)
        # On a CPU, loader processes would only take cores from the network.
        workers = 0 if self.process.device.type == "cpu" else max(1, spare_cores)
        spec, sets, end = self.description.input, self.data.sets, 0
        frames = FrameCache([each.dataset for each in sets], spec, local_processes)
        for stage, steps in zip(self.recipe.stages, self.stage_steps, strict=True):
            end += steps
            sizes = stage.sizes or ((spec.width, spec.height),)
            batches = Batches(
                sets, frames, stage.augment, sizes, self.recipe.batch_size, self.recipe.seed
            )
            rank, total = self.process.rank, self.process.total
            numbers = range(self.learner.step * total + rank, end * total, total)
            yield from batches.loader(numbers, workers)

    def _result(self) -> ICFusion:
        """The moving average, drawn towards the start by the recipe's `start_weight`."""
        weight, labels = self.recipe.start_weight, self.data.labels
        if not (weight and self.start and self.start.knows(labels)):
            return self.learner.average
        earlier = self.start.network_for(labels)
        return drawn_towards(self.learner.average, earlier, weight / (weight + self.data.frames))

    def _score(self, losses: dict[str, float]) -> None:
        network, step = self._result(), self.learner.step
        if not self.val.examples:  # the caller judges the result
            Checkpoint(network, self.description).save(self.folder / "best.pt")
            tqdm.write(f"step {step}/{self.steps}: loss {sum(losses.values()):.2f}")
            return
        metrics = score(self.val, predict(network, self.data.val, self.description.input))
        scores = metrics.summary()
        # On a few frames, the best step and the best threshold would both be luck.
        telling = self.val.is_telling
        is_best = not telling or all(scores["mAP"] >= earlier["mAP"] for earlier in self.history)
        self.history.append(
            {"step": step, "epoch": step / self.steps_per_epoch, **scores, **losses}
        )
        scored = f"mAP50 {scores['mAP50']:.1f}, mAP {scores['mAP']:.1f}"
        scored += f" on {len(self.val.examples)} frames"
        self.description = self.description.model_copy(
            update={
                "threshold": metrics.best_threshold() if telling else self.description.threshold,
                "provenance": self.description.provenance
                | {"steps": str(step), "validation": scored},
            }
        )
        if is_best:
            Checkpoint(network, self.description).save(self.folder / "best.pt")
        plot_curves(self.history, self.folder / "curves.png")
        mark = " (best)" if is_best and telling else ""
        tqdm.write(f"step {step}/{self.steps}: loss {sum(losses.values()):.2f}, {scored}{mark}")

    def _save_last(self) -> None:
        state = {**self.learner.state(), "history": self.history, "identity": self._identity()}
        Checkpoint(self.learner.average, self.description, state).save(self.folder / "last.pt")

    def _describe(self, spec: InputSpec) -> Description:
        # Only the last stage counts: a network soon forgets how to do without a sensor.
        chances = self.recipe.stages[-1].augment
        absent = {"rgb": chances.without_rgb, "ir": chances.without_ir}
        lacking = {s for each in self.data.sets for s in each.dataset.examples[0].absent_sensors}
        optional = tuple(sensor for sensor, chance in absent.items() if chance or sensor in lacking)
        description = Description(
            name=self.folder.resolve().name,
            labels=self.data.labels,
            input=spec.model_copy(update={"optional_sensors": optional}),
            provenance={"start": Path(self.recipe.start).name, **self.data.provenance},
        )
        if self.start is None:
            return description
        threshold = self.start.checkpoint.description.threshold
        return description.model_copy(update={"threshold": threshold})

    def _identity(self) -> dict[str, Any]:
        """What must stay the same for a run to resume. Its length may change."""
        # Defaults are left out, so that a setting added in a later release changes nothing.
        without_length = {"stages": {"__all__": {"epochs"}}}
        recipe = self.recipe.model_dump(mode="json", exclude_defaults=True, exclude=without_length)
        return {**self.data.identity, "recipe": recipe, "processes": self.process.total}
