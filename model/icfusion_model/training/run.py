"""A training run: stages of steps, scored and saved as it goes, and resumed where it stopped."""

import hashlib
import logging
import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader
from tqdm import tqdm

from icfusion.errors import ConfigError
from icfusion.frames import InputSpec
from icfusion.runtime.description import Description
from icfusion_model.checkpoint import Checkpoint, load_checkpoint
from icfusion_model.data.batches import CACHE_BYTES, Batch, Batches
from icfusion_model.data.dataset import Dataset
from icfusion_model.plots import plot_curves
from icfusion_model.training.learner import Learner
from icfusion_model.training.processes import Process
from icfusion_model.training.recipe import Recipe
from icfusion_model.training.start import starting_point
from icfusion_model.training.validation import validate

log = logging.getLogger(__name__)

_SCORINGS = 16
_SAVE_EVERY_S = 60.0


class Run:
    def __init__(
        self, recipe: Recipe, train: Dataset, val: Dataset, folder: Path, process: Process
    ) -> None:
        self.recipe, self.train, self.val = recipe, train, val
        self.folder, self.process = folder, process
        self.steps_per_epoch = len(train.examples) / (recipe.batch_size * process.total)
        self.stage_steps = [math.ceil(s.epochs * self.steps_per_epoch) for s in recipe.stages]
        self.steps = sum(self.stage_steps)

        torch.manual_seed(recipe.seed)
        last = folder / "last.pt"
        saved = process.from_leader(
            load_checkpoint(last) if process.leads and last.exists() else None
        )
        self.history: list[dict[str, float]] = []
        if saved is None:
            network, spec = starting_point(recipe, train.labels)
            self.description = self._describe(spec)
            self.learner = Learner(network, recipe, process.device)
        elif saved.training is None or saved.training["identity"] != self._identity():
            raise ConfigError(
                f"{folder} holds a run with other data, settings or another number of processes. "
                f"Choose a new folder; to build on that run, add --start-from {last}"
            )
        else:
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
        # On a CPU, loader processes would only take cores from the network.
        workers = 0 if self.process.device.type == "cpu" else min(12, os.cpu_count() or 1)
        spec, end = self.description.input, 0
        for stage, steps in zip(self.recipe.stages, self.stage_steps, strict=True):
            end += steps
            sizes = stage.sizes or ((spec.width, spec.height),)
            batches = Batches(
                self.train, spec, stage.augment, sizes, self.recipe.batch_size, self.recipe.seed,
                cache_bytes=CACHE_BYTES // max(1, workers),
            )  # fmt: skip
            rank, total = self.process.rank, self.process.total
            numbers = range(self.learner.step * total + rank, end * total, total)
            yield from DataLoader(
                batches,
                batch_size=None,
                sampler=numbers,
                num_workers=workers,
                pin_memory=workers > 0,
            )

    def _score(self, losses: dict[str, float]) -> None:
        network, step = self.learner.average, self.learner.step
        metrics = validate(network, self.val, self.description.input)
        scores = metrics.summary()
        is_best = all(scores["mAP"] >= earlier["mAP"] for earlier in self.history)
        self.history.append(
            {"step": step, "epoch": step / self.steps_per_epoch, **scores, **losses}
        )
        provenance = {**self.description.provenance, "steps": str(step), "validation": str(scores)}
        self.description = self.description.model_copy(
            update={"threshold": metrics.best_threshold(), "provenance": provenance}
        )
        if is_best:
            Checkpoint(network, self.description).save(self.folder / "best.pt")
        plot_curves(self.history, self.folder / "curves.png")
        tqdm.write(
            f"step {step}/{self.steps}: loss {sum(losses.values()):.2f}, "
            f"mAP50 {scores['mAP50']:.1f}, mAP {scores['mAP']:.1f}{' (best)' if is_best else ''}"
        )

    def _save_last(self) -> None:
        state = {**self.learner.state(), "history": self.history, "identity": self._identity()}
        Checkpoint(self.learner.average, self.description, state).save(self.folder / "last.pt")

    def _describe(self, spec: InputSpec) -> Description:
        # Only the last stage counts: a network soon forgets how to do without a sensor.
        chances = self.recipe.stages[-1].augment
        absent = {"rgb": chances.without_rgb, "ir": chances.without_ir}
        optional = tuple(sensor for sensor, chance in absent.items() if chance > 0)
        return Description(
            name=self.folder.resolve().name,
            labels=self.train.labels,
            input=spec.model_copy(update={"optional_sensors": optional}),
            provenance={
                "start": Path(self.recipe.start).name,
                "pairs": str(len(self.train.examples)),
            },
        )

    def _identity(self) -> dict[str, Any]:
        """What must stay the same for a run to resume. Its length may change."""
        digest = hashlib.sha256()
        for example in self.train.examples + self.val.examples:
            digest.update(
                example.name.encode() + example.corners.tobytes() + example.classes.tobytes()
            )
        # Defaults are left out, so that a setting added in a later release changes nothing.
        without_length = {"stages": {"__all__": {"epochs"}}}
        recipe = self.recipe.model_dump(mode="json", exclude_defaults=True, exclude=without_length)
        labels = list(self.train.labels)
        return {
            "data": digest.hexdigest(),
            "labels": labels,
            "recipe": recipe,
            "processes": self.process.total,
        }
