"""Queueing, over a real socket, with an engine that runs only when the test lets it."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
import uvicorn

from icfusion import Detector
from icfusion.api.app import Service, create_app
from icfusion.api.settings import Settings
from icfusion.runtime.engine import Outputs
from icfusion_client import Client
from tests.server.test_detect import FILES, assert_problem


class GatedEngine:
    batch_sizes = (1, 4)

    def __init__(self):
        self.gate, self.batches, self.score = threading.Event(), [], 0.9

    def run(self, rgb, ir):
        self.batches.append(len(rgb))
        assert self.gate.wait(60)
        return Outputs(
            np.full((len(rgb), 1, 3), self.score), np.tile([0.0, 0, 1, 1], (len(rgb), 1, 1))
        )


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def site(detector):
    service, engine = Service(Settings(max_queue=6)), GatedEngine()
    server = uvicorn.Server(uvicorn.Config(create_app(service), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(8) as pool:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        pool.submit(server.run, [listener])
        yield SimpleNamespace(
            url=url,
            engine=engine,
            pool=pool,
            start=lambda: service.start(Detector(replace(detector.model, engine=engine))),
            post=lambda timeout=60: httpx.post(f"{url}/detect", files=FILES, timeout=timeout),
            in_hand=lambda: service.metrics.registry.get_sample_value("icfusion_queue"),
            prepared=lambda: service.ready()._prepared.qsize(),
        )
        engine.gate.set()
        server.should_exit = True
    service.stop()


def test_it_is_live_before_it_is_ready_and_the_client_waits(site):
    assert httpx.get(f"{site.url}/health/live").is_success
    assert_problem(httpx.get(f"{site.url}/health/ready"), 503, "loading")
    waiting = site.pool.submit(Client(site.url).detect, FILES["rgb"], FILES["ir"])
    assert site.post().headers["retry-after"] == "1"
    site.engine.gate.set()
    site.start()
    assert len(waiting.result().detections) == 1


def test_a_busy_engine_blocks_no_probe_batches_what_waits_and_refuses_the_rest(site):
    site.start()
    posts = [site.pool.submit(site.post)]
    until(lambda: site.engine.batches)
    posts += [site.pool.submit(site.post) for _ in range(5)]
    until(lambda: site.prepared() == 5)
    assert httpx.get(f"{site.url}/health/ready").is_success
    assert_problem(site.post(), 503, "queue is full")
    site.engine.gate.set()
    assert all(post.result().is_success for post in posts)
    assert site.engine.batches == [1, 4, 1]


def test_the_work_of_clients_that_hang_up_is_dropped(site):
    site.start()
    first = site.pool.submit(site.post)
    until(lambda: site.engine.batches)
    for _ in range(3):
        with pytest.raises(httpx.TimeoutException):
            site.post(timeout=0.3)
    until(lambda: site.in_hand() == 1)
    site.engine.gate.set()
    assert first.result().is_success and site.post().is_success
    assert site.engine.batches == [1, 1]


def test_an_overflow_is_an_error_and_not_an_empty_scene(site):
    site.start()
    site.engine.score = np.nan
    site.engine.gate.set()
    assert_problem(site.post(), 500, "overflowed")
