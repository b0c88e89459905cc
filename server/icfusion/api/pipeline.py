"""The way from an upload to its result: decoding threads, a queue, and the engine's thread."""

import asyncio
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from icfusion.api.metrics import Metrics
from icfusion.api.problems import busy
from icfusion.detector import Detector, Job
from icfusion.results import Result

_Waiting = tuple[Job, Future[Result]]


class Pipeline:
    """Keeps all work off the event loop. A batch is whatever is waiting, so none waits for one."""

    def __init__(self, detector: Detector, max_queue: int, metrics: Metrics) -> None:
        self.detector = detector
        self._max_queue, self._metrics = max_queue, metrics
        self._in_hand = 0
        self._decoders = ThreadPoolExecutor(min(os.cpu_count() or 1, 16), "decode")
        self._prepared: queue.SimpleQueue[_Waiting | None] = queue.SimpleQueue()
        threading.Thread(target=self._run_batches, name="engine", daemon=True).start()
        metrics.queue.set_function(lambda: self._in_hand)

    def check_room(self) -> None:
        if self._in_hand >= self._max_queue:
            raise busy("the queue is full")

    async def detect(self, prepare: Callable[[], Job]) -> Result:
        """Cancelling this drops whatever part of the work has not begun."""
        self.check_room()
        self._in_hand += 1
        try:
            answer: Future[Result] = Future()
            self._decoders.submit(self._prepare, prepare, answer)
            return await asyncio.wrap_future(answer)
        finally:
            self._in_hand -= 1

    def close(self) -> None:
        self._decoders.shutdown()
        self._prepared.put(None)

    def _prepare(self, prepare: Callable[[], Job], answer: Future[Result]) -> None:
        if answer.cancelled():
            return
        try:
            self._prepared.put((prepare(), answer))
        except Exception as error:
            if answer.set_running_or_notify_cancel():
                answer.set_exception(error)

    def _run_batches(self) -> None:
        batch: list[_Waiting] = []
        while waiting := self._prepared.get():
            if waiting[1].set_running_or_notify_cancel():
                batch.append(waiting)
            if batch and (self._prepared.empty() or len(batch) == self.detector.max_batch):
                self._run(batch)
                batch = []

    def _run(self, batch: list[_Waiting]) -> None:
        try:
            results = self.detector.run([job for job, _ in batch])
        except Exception as error:
            for _, answer in batch:
                answer.set_exception(error)
            return
        for (_, answer), result in zip(batch, results, strict=True):
            answer.set_result(result)
        self._metrics.count(results)
