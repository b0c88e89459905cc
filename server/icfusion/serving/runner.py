"""A thread that runs batches on an engine, and tells a dead engine from a view it cannot take."""

import logging
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from icfusion.errors import BackendError, BusyError
from icfusion.frames.decode import Picture
from icfusion.frames.render import View
from icfusion.runtime.engine import Frames, Outputs
from icfusion.runtime.loading import LoadedModel

log = logging.getLogger(__name__)

Answer = Outputs | Exception


class Batch(NamedTuple):
    model: LoadedModel
    views: list[View]
    """With none, the engine repeats its self-check."""
    on_done: Callable[[list[Answer], float], object]
    """Called on the runner's thread, with each view's answer and the seconds that all took."""


class Runner:
    def __init__(self, replica: int) -> None:
        self.replica = replica
        self.failure: str | None = None
        self.inbox: SimpleQueue[Batch | None] = SimpleQueue()
        """None ends the thread."""
        threading.Thread(target=self._work, name="engine", daemon=True).start()

    def _work(self) -> None:
        while batch := self.inbox.get():
            began, answers = time.monotonic(), list[Answer]()
            if batch.views:
                answers = self._answers(batch.model, batch.views)
            else:
                self._check(batch.model)
            batch.on_done(answers, time.monotonic() - began)
            del batch  # or an idle thread would keep a replaced model in memory

    def _answers(self, model: LoadedModel, views: list[View]) -> list[Answer]:
        try:
            rgb, ir = (_stacked(frames) for frames in zip(*views, strict=True))
            scores, boxes = model.engine.run(rgb, ir)
            # NaN passes no threshold, so it would look like an empty scene.
            if not np.isfinite(scores.sum() + boxes.sum()):
                raise BackendError(f"{model.choice} overflowed. Try --precision fp32")
        except Exception as error:  # each library fails in its own way
            self._check(model)
            if self.failure:
                return [BusyError(self.failure) for _ in views]
            if len(views) == 1:
                return [error]
            return [self._answers(model, [view])[0] for view in views]
        return [Outputs(*pair) for pair in zip(scores, boxes, strict=True)]

    def _check(self, model: LoadedModel) -> None:
        try:
            model.probe.check(model.engine, model.choice.precision)
        except Exception as error:
            if not self.failure:
                log.error("The engine has failed: %s: %s", model.choice, error)
            self.failure = "the engine fails its self-check"
        else:
            if self.failure:
                log.info("The engine works again: %s", model.choice)
            self.failure = None


def _stacked(frames: tuple[Picture, ...]) -> Frames:
    return np.ascontiguousarray(frames[0])[None] if len(frames) == 1 else np.stack(frames)
