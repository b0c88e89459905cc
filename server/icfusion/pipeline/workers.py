"""Decoding threads, a fair queue, and a thread for each device's engine."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from icfusion.detector import Detector, Job
from icfusion.errors import BusyError
from icfusion.pipeline.lanes import Lanes
from icfusion.results import Result

log = logging.getLogger(__name__)

Prepare = Callable[[Detector], Job]

_REQUESTS = ""  # no camera has this name, so all requests share a lane of their own
_CHECK_IDLE_AFTER_S = 60.0
_TICK_S = 0.5


class _Waiting(NamedTuple):
    detector: Detector
    job: Job
    answer: Future[Result]


@dataclass
class _Worker:
    replica: int
    last_began: float
    running: bool = False
    failure: str | None = None


class Pipeline:
    """A batch is whatever is waiting, so no pair waits for one to fill.

    `detector` may be replaced at any time. A pair ends on the detector that it began on.
    """

    def __init__(
        self, detector: Detector, hung_after_s: float, on_batch: Callable[[Sequence[Result]], None]
    ) -> None:
        self.detector = detector
        self.seconds_a_pair = 0.0
        """Of all engines together, lately."""
        self._hung_after_s, self._on_batch = hung_after_s, on_batch
        self._workers = [
            _Worker(number, time.monotonic())
            for number, replica in enumerate(detector.replicas)
            for _ in range(replica.callers)
        ]
        self._prepared: Lanes[_Waiting] = Lanes()
        self._closed = threading.Event()

        threads = min(os.cpu_count() or 1, 16)
        self._decoders = ThreadPoolExecutor(threads, "decode")
        # Decoding further ahead would hold memory, and be wasted on clients that leave.
        self._ahead = threading.Semaphore(threads + 2 * detector.max_batch * len(self._workers))
        for worker in self._workers:
            threading.Thread(target=self._work, args=[worker], name="engine", daemon=True).start()

    def submit(self, prepare: Prepare) -> Future[Result]:
        """For requests. Cancelling the future drops whatever part of the work has not begun."""
        answer: Future[Result] = Future()
        self._decoders.submit(self._prepare, prepare, answer)
        return answer

    def in_turn(self, camera: str, detector: Detector, job: Job) -> Future[Result]:
        """For a live camera, which prepares its own pairs and has a lane to itself."""
        answer: Future[Result] = Future()
        self._prepared.put(camera, _Waiting(detector, job, answer))
        return answer

    def fault(self) -> str | None:
        """What is wrong with an engine, if anything."""
        for worker in self._workers:
            if worker.running and time.monotonic() - worker.last_began > self._hung_after_s:
                return f"the engine has not answered for {self._hung_after_s:g} s"
            if worker.failure:
                return worker.failure
        return None

    def close(self) -> None:
        self._closed.set()
        self._decoders.shutdown(wait=False, cancel_futures=True)

    def _prepare(self, prepare: Prepare, answer: Future[Result]) -> None:
        while not (answer.cancelled() or self._closed.is_set()):
            if self._ahead.acquire(timeout=_TICK_S):
                answer.add_done_callback(lambda _: self._ahead.release())
                break
        if answer.cancelled() or self._closed.is_set():
            return
        detector = self.detector
        try:
            self._prepared.put(_REQUESTS, _Waiting(detector, prepare(detector), answer))
        except Exception as error:
            if answer.set_running_or_notify_cancel():
                answer.set_exception(error)

    def _work(self, worker: _Worker) -> None:
        while not self._closed.is_set():
            self._take_a_turn(worker)

    def _take_a_turn(self, worker: _Worker) -> None:
        taken = self._prepared.take(_fits, _TICK_S)
        batch = [each for each in taken if each.answer.set_running_or_notify_cancel()]
        now = time.monotonic()
        if not (batch or worker.failure or now - worker.last_began > _CHECK_IDLE_AFTER_S):
            return
        worker.last_began, worker.running = now, True
        if batch:
            self._run(worker, batch)
        else:
            self._check(worker, self.detector)
        worker.running = False

    def _run(self, worker: _Worker, batch: list[_Waiting]) -> None:
        detector, began = batch[0].detector, time.monotonic()
        try:
            results = detector.run([each.job for each in batch], worker.replica)
        except Exception as error:
            # The self-check tells a dead engine from a pair that it cannot handle.
            self._check(worker, detector)
            for each in batch:
                if worker.failure:
                    each.answer.set_exception(BusyError(worker.failure))
                elif len(batch) == 1:
                    each.answer.set_exception(error)
                else:
                    self._run(worker, [each])
            return
        spent = (time.monotonic() - began) / len(batch) / len(self._workers)
        self.seconds_a_pair += 0.1 * (spent - self.seconds_a_pair)
        self._on_batch(results)
        for each, result in zip(batch, results, strict=True):
            each.answer.set_result(result)

    def _check(self, worker: _Worker, detector: Detector) -> None:
        choice = detector.replicas[worker.replica].choice
        try:
            detector.check(worker.replica)
        except Exception as error:  # each library fails in its own way
            if not worker.failure:
                log.error("The engine has failed: %s: %s", choice, error)
            worker.failure = "the engine fails its self-check"
        else:
            if worker.failure:
                log.info("The engine works again: %s", choice)
            worker.failure = None


def _fits(batch: list[_Waiting], another: _Waiting) -> bool:
    return another.detector is batch[0].detector and len(batch) < another.detector.max_batch
