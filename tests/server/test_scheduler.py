"""The scheduler's parts, each by itself: the batcher, its runners, the ledger, turns, admission."""

import asyncio
import threading
import time
from contextlib import asynccontextmanager
from functools import wraps
from types import SimpleNamespace

import numpy as np
import pytest
from starlette.requests import Request

from icfusion.api.front import Front
from icfusion.cameras import turns
from icfusion.cameras.registry import Registry
from icfusion.errors import BackendError, BusyError
from icfusion.frames.render import View
from icfusion.runtime.engine import Choice, Outputs
from icfusion.serving.batcher import Batcher
from icfusion.serving.core import Core, Job, Snapshot
from icfusion.serving.ledger import Account, Ledger
from icfusion.serving.settings import Settings

OVERFLOWS = 255
BYTES = Account.DECODED_BYTES


def on_a_loop(test):
    return wraps(test)(lambda **given: asyncio.run(asyncio.wait_for(test(**given), 20)))


async def let_others_run():
    for _ in range(5):
        await asyncio.sleep(0)


class Model:
    """Its engine scores each view by its first pixel, and notes its batches."""

    choice, callers = Choice("openvino", "cpu", "fp32"), 1

    def __init__(self, id="model", most=4, seconds=0.0):
        self.id, self.batch_sizes, self.seconds = id, (1, most), seconds
        self.engine = self.probe = self
        self.batches, self.is_broken = [], False
        self.may_answer = threading.Event()
        self.may_answer.set()

    def run(self, rgb, ir):
        self.batches.append(numbers := [int(frame[0, 0]) for frame in ir])
        self.may_answer.wait()
        time.sleep(self.seconds)
        self.check()
        scores = np.where(np.equal(numbers, OVERFLOWS), np.nan, numbers).reshape(-1, 1, 1)
        return Outputs(scores, np.zeros((len(ir), 1, 4)))

    def check(self, *_):
        if self.is_broken:
            raise RuntimeError("an illegal memory access")


@asynccontextmanager
async def batching(*models):
    batcher = Batcher()
    for model in models:
        batcher.serve([model])
    try:
        yield batcher
    finally:
        batcher.close()


def submit(batcher, *numbers, lane="", model="model"):
    views = [View(np.zeros((1, 1, 3), np.uint8), np.uint8([[number]])) for number in numbers]
    return asyncio.create_task(batcher.run(Job(model, lane, views)))


async def scores(job):
    return [each.scores.item() for each in (await job).outputs]


@on_a_loop
async def test_lanes_share_batches_in_turn_and_each_job_gets_its_own_answers_in_order():
    async with batching(model := Model()) as batcher:
        long, short = submit(batcher, 1, 2, 3, 4, 5), submit(batcher, 6, 7, lane="gate")
        assert [await scores(long), await scores(short)] == [[1, 2, 3, 4, 5], [6, 7]]
        assert model.batches == [[1, 6, 2, 7], [3, 4, 5]]


@on_a_loop
async def test_a_view_runs_on_the_model_that_it_was_rendered_for_until_that_is_retired():
    async with batching(old := Model("old"), new := Model("new")) as batcher:
        await asyncio.gather(submit(batcher, 1, model="old"), submit(batcher, 2, model="new"))
        assert (old.batches, new.batches) == ([[1]], [[2]])
        batcher.retire("old")
        batcher.retire("new")  # as after a swap to the same file
        assert await scores(submit(batcher, 3, model="new")) == [3]
        with pytest.raises(BusyError, match="replaced"):
            await submit(batcher, 4, model="old")


@on_a_loop
async def test_a_cancelled_jobs_waiting_views_are_dropped():
    async with batching(model := Model(most=1)) as batcher:
        model.may_answer.clear()
        cancelled, kept = submit(batcher, 1, 2, 3), submit(batcher, 4)
        await let_others_run()
        cancelled.cancel()
        model.may_answer.set()
        assert await scores(kept) == [4]
        assert model.batches == [[1], [4]]


@on_a_loop
async def test_a_jobs_own_earlier_views_count_as_inference_and_not_as_waiting():
    async with batching(model := Model(most=1, seconds=0.02)) as batcher:
        began = time.monotonic()
        inference = await submit(batcher, 1, 2, 3)
        assert 3 * model.seconds <= inference.seconds <= time.monotonic() - began


@on_a_loop
async def test_views_of_one_batch_count_its_time_once():
    async with batching(Model(seconds=0.02)) as batcher:
        began = time.monotonic()
        assert (await submit(batcher, 1, 2, 3)).seconds <= time.monotonic() - began


@on_a_loop
async def test_a_view_that_overflows_fails_alone():
    async with batching(Model()) as batcher:
        bad, good = submit(batcher, OVERFLOWS), submit(batcher, 1)
        assert await scores(good) == [1]
        with pytest.raises(BackendError, match="overflowed"):
            await bad
        assert batcher.fault(hung_after_s=1) is None


@on_a_loop
async def test_a_broken_engine_is_a_fault_until_it_passes_its_check_again():
    async with batching(model := Model()) as batcher:
        model.is_broken = True
        with pytest.raises(BusyError, match="self-check"):
            await submit(batcher, 1)
        assert "self-check" in batcher.fault(hung_after_s=1)
        model.is_broken = False
        batcher.tick(0.25)
        while batcher.fault(hung_after_s=1):
            await asyncio.sleep(0.01)
        assert await scores(submit(batcher, 2)) == [2]


@on_a_loop
async def test_only_the_time_in_one_batch_counts_towards_a_hang():
    async with batching(model := Model()) as batcher:
        batcher.tick(40)
        assert batcher.fault(hung_after_s=30) is None
        model.may_answer.clear()
        job = submit(batcher, 1)
        await let_others_run()
        assert batcher.fault(hung_after_s=30) is None
        batcher.tick(40)
        assert "not answered" in batcher.fault(hung_after_s=30)
        model.may_answer.set()
        await job


def test_processes_share_a_limit_and_a_dead_ones_share_is_freed():
    memory = bytearray(Ledger.size_for(3))
    main, first, second = (Ledger(memory, process) for process in range(3))
    assert first.take(BYTES, 6, limit=10)
    assert not second.take(BYTES, 5, limit=10)
    assert second.take(BYTES, 4, limit=10)
    main.clear(1)
    assert [main.total(account) for account in Account] == [0, 0, 4, 0, 0]


@on_a_loop
async def test_large_work_runs_alone_and_small_work_cannot_overtake_it():
    ledger, order = Ledger(), []

    async def work(amount):
        async with ledger.holding(BYTES, amount, limit=10):
            order.append(amount)
            raise ValueError

    async with ledger.holding(BYTES, 5, limit=10):
        later = asyncio.gather(work(99), work(1), return_exceptions=True)
        await let_others_run()
        assert order == []
    await later
    assert (order, ledger.total(BYTES)) == ([99, 1], 0)


@on_a_loop
async def test_a_finished_pair_waits_for_the_earlier_ones(monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE_S", 1000)
    line = turns.Turns()
    first, second, third = (line.take() for _ in range(3))
    waiting = asyncio.create_task(line.wait_for(third))
    await let_others_run()
    line.end(second)
    await let_others_run()
    assert not waiting.done()
    line.end(first)
    assert await waiting


@on_a_loop
async def test_a_pair_that_was_waited_for_in_vain_has_lost_its_turn(monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE_S", 0.01)
    line = turns.Turns()
    first, second = line.take(), line.take()
    assert await line.wait_for(second)
    assert not await line.wait_for(first)


def front_with(view_ms, **settings):
    core = Core(Registry(), Batcher())
    core.snapshot = Snapshot(SimpleNamespace())
    core.ledger.set(Account.ENGINE_MICROSECONDS, 1000 * view_ms)
    return Front(Settings(**settings), core, None, None, None, None)


def upload(meanwhile=lambda: None):
    """A request whose client stays connected."""
    messages = [{"type": "http.request", "body": b"pair"}]

    async def receive():
        meanwhile()
        return messages.pop() if messages else await asyncio.Future()

    return Request({"type": "http", "headers": []}, receive)


@pytest.mark.parametrize(("deadline_ms", "limit"), [(None, 20), (1000, 10), (1e9, 20)])
def test_no_more_views_may_wait_than_the_engine_does_by_the_deadline(deadline_ms, limit):
    assert front_with(view_ms=100, deadline=2).queue_limit(deadline_ms) == limit
    assert front_with(view_ms=1, max_queue=8).queue_limit(deadline_ms) == 8


@on_a_loop
async def test_a_request_that_could_not_be_answered_in_time_is_refused_at_once():
    front = front_with(view_ms=100)
    front.core.ledger.set(Account.QUEUED_VIEWS, 30)
    async with front.admitted(upload(), deadline_ms=3500):
        assert front.core.ledger.total(Account.QUEUED_VIEWS) == 31
    with pytest.raises(BusyError, match="longer than the deadline"):
        async with front.admitted(upload(), deadline_ms=2500):
            pass


@on_a_loop
async def test_a_queue_that_fills_during_an_upload_refuses_it_and_keeps_nothing_of_it():
    front = front_with(view_ms=1, max_queue=2)
    ledger = front.core.ledger
    with pytest.raises(BusyError, match="queue is full"):
        async with front.admitted(upload(lambda: ledger.set(Account.QUEUED_VIEWS, 2))):
            pass
    assert (ledger.total(Account.QUEUED_VIEWS), ledger.total(Account.UPLOADED_BYTES)) == (2, 0)
