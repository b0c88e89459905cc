"""A thread that runs batches on an engine, and tells a dead engine from a view it cannot take."""

import logging
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from icfusion.errors import BackendError, BusyError
from icfusion.frames.render import View
from icfusion.runtime.engine import Outputs
from icfusion.runtime.loading import LoadedModel

log = logging.getLogger(__name__)

Answer = Outputs | Exception


class Order(NamedTuple):
    model: LoadedModel
    views: list[View]
    """With none, the engine repeats its self-check."""
    on_done: Callable[[list[Answer], float], object]
    """Called on the runner's thread, with each view's answer and the seconds that all took."""


class Runner:
    def __init__(self, replica: int) -> None:
        self.replica = replica
        self.failure: str | None = None
        self.inbox: SimpleQueue[Order | None] = SimpleQueue()
        """None ends the thread."""
        threading.Thread(target=self._work, name="engine", daemon=True).start()

    def _work(self) -> None:
        while order := self.inbox.get():
            began, answers = time.monotonic(), list[Answer]()
            if order.views:
                answers = self._answers(order.model, order.views)
            else:
                self._check(order.model)
            order.on_done(answers, time.monotonic() - began)
            del order  # or an idle thread would keep a replaced model in memory

    def _answers(self, model: LoadedModel, views: list[View]) -> list[Answer]:
        try:
            scores, boxes = model.engine.run(*zip(*views, strict=True))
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
