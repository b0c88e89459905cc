"""Views wait here in fair lanes, and go to whichever device is free, in batches."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from icfusion.errors import BusyError
from icfusion.frames.render import View
from icfusion.runtime.engine import Outputs
from icfusion.runtime.loading import LoadedModel
from icfusion.serving.core import Inference, Job
from icfusion.serving.lanes import Lanes
from icfusion.serving.runner import Answer, Order, Runner
from icfusion.serving.tally import Tally

_CHECK_IDLE_AFTER_S = 60.0
_SMOOTHING = 0.1
_MOST_RISE = 4  # times the mean, so that one stall does not get later requests refused


@dataclass
class _Waiting:
    """A job, whose views may go in several batches."""

    replicas: list[LoadedModel]
    answer: asyncio.Future[Inference]
    views: list[View]
    outputs: dict[int, Outputs] = field(default_factory=dict)
    seconds: float = 0.0
    """For how long an engine has had any of its views. The rest of its time it was queued."""
    last_answered: float = -math.inf


class _Slot(NamedTuple):
    job: _Waiting
    view: int


class Batcher:
    """A batch is whatever is waiting, so no pair waits for one to fill."""

    def __init__(
        self, tally: Tally | None = None, on_failure: Callable[[], object] = lambda: None
    ) -> None:
        self.seconds_a_view = 0.0
        """Recent mean seconds a view, divided among all runners."""
        self._tally, self._on_failure = tally or Tally(), on_failure
        self._models: dict[str, list[LoadedModel]] = {}
        """By id, the newest last."""
        self._waiting: Lanes[_Slot] = Lanes()
        self._idle: deque[Runner] = deque()
        self._seconds_in_state: dict[Runner, float] = {}
        """For how long each runner has been idle, or busy with one batch."""

    def serve(self, replicas: list[LoadedModel]) -> None:
        """One model, on each device. Earlier models stay until they are retired."""
        self._models.pop(replicas[0].id, None)
        self._models[replicas[0].id] = replicas
        if not self._seconds_in_state:
            # Devices alternate, so that each gets a batch before any gets a second.
            for caller in range(max(replica.callers for replica in replicas)):
                self._idle += [Runner(n) for n, r in enumerate(replicas) if caller < r.callers]
            self._seconds_in_state = dict.fromkeys(self._idle, 0.0)

    def retire(self, model_id: str) -> None:
        if model_id != next(reversed(self._models)):
            self._models.pop(model_id, None)

    def close(self) -> None:
        for runner in self._seconds_in_state:
            runner.inbox.put(None)

    async def run(self, job: Job) -> Inference:
        """Cancelling it drops the views that have not begun."""
        if job.model_id not in self._models:
            raise BusyError("the model was replaced")
        loop = asyncio.get_running_loop()
        waiting = _Waiting(self._models[job.model_id], loop.create_future(), job.views)
        for view in range(len(job.views)):
            self._waiting.put(job.lane, _Slot(waiting, view))
        if self._idle:
            loop.call_soon(self._dispatch)  # pairs that came in one read then share a batch
        return await waiting.answer

    def tick(self, seconds: float) -> None:
        """Counting ticks, and not the clock, keeps a paused server from looking hung."""
        for runner in self._seconds_in_state:
            self._seconds_in_state[runner] += seconds
        for runner in [*self._idle]:
            if runner.failure or self._seconds_in_state[runner] > _CHECK_IDLE_AFTER_S:
                self._idle.remove(runner)
                self._start(runner, next(reversed(self._models.values())), [])

    def fault(self, hung_after_s: float) -> str | None:
        for runner, seconds in self._seconds_in_state.items():
            if seconds > hung_after_s and runner not in self._idle:
                return f"the engine has not answered for {hung_after_s:g} s"
            if runner.failure:
                return runner.failure
        return None

    def _dispatch(self) -> None:
        while self._idle and (slots := self._take(self._idle[0])):
            self._start(self._idle.popleft(), slots[0].job.replicas, slots)

    def _take(self, runner: Runner) -> list[_Slot]:
        slots: list[_Slot] = []
        while self._waiting:
            job = self._waiting.peek().job
            full = len(slots) >= job.replicas[runner.replica].engine.batch_sizes[-1]
            if slots and (full or job.replicas is not slots[0].job.replicas):
                break
            slot = self._waiting.pop()
            if not job.answer.done():
                slots.append(slot)
        return slots

    def _start(self, runner: Runner, replicas: list[LoadedModel], slots: list[_Slot]) -> None:
        self._seconds_in_state[runner] = 0.0
        views = [slot.job.views[slot.view] for slot in slots]
        loop = asyncio.get_running_loop()

        def on_done(answers: list[Answer], seconds: float) -> None:
            loop.call_soon_threadsafe(self._finish, runner, slots, answers, seconds)

        runner.inbox.put(Order(replicas[runner.replica], views, on_done))

    def _finish(
        self, runner: Runner, slots: list[_Slot], answers: list[Answer], seconds: float
    ) -> None:
        self._seconds_in_state[runner] = 0.0
        self._idle.append(runner)
        self._dispatch()
        if runner.failure:
            self._on_failure()
        elif slots:
            self._tally.observe("batch_size", len(slots))
            each = seconds / len(slots) / len(self._seconds_in_state)
            each = min(each, _MOST_RISE * self.seconds_a_view or each)
            self.seconds_a_view += _SMOOTHING * (each - self.seconds_a_view)
        now = time.monotonic()
        for (job, view), answer in zip(slots, answers, strict=True):
            if job.answer.done():
                continue
            if isinstance(answer, Exception):
                job.answer.set_exception(answer)
                continue
            job.seconds += min(seconds, now - job.last_answered)  # batches may run side by side
            job.outputs[view], job.last_answered = answer, now
            if len(job.outputs) == len(job.views):
                outputs = [job.outputs[number] for number in range(len(job.views))]
                job.answer.set_result(Inference(outputs, job.seconds))
