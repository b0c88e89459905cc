"""Several worker processes behave as one server, and none outlives it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from icfusion.runtime.model_file import STARTER
from icfusion.serving import workers as pool_of_workers
from icfusion.serving.settings import Settings
from icfusion_client import Client
from tests.server.faulty import faulty_server
from tests.server.test_detect import FILES, assert_problem
from tests.server.test_load import connect, hold_the_engine, post
from tests.support import HTTP, assert_finds_the_sample, metric, serving, starter_with, until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    shutil.copy(STARTER, folder / "model.onnx")
    (folder / "cameras.toml").write_text("[cameras.gate]\n[cameras.yard]\n")
    files = "--model", folder / "model.onnx", "--cameras", folder / "cameras.toml"
    with faulty_server(folder, "--workers", 2, "--max-queue", 6, *files) as server:
        yield server


def workers(server):
    children = psutil.Process(server.pid).children()
    return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]


def connections_of(worker):
    return sum(each.status == "ESTABLISHED" for each in worker.net_connections())


@pytest.fixture
def clients(server):
    """One for each worker."""
    with ExitStack() as stack:
        by_worker = {}

        def one_more():
            client = stack.enter_context(httpx.Client(base_url=server.url, timeout=60))
            stream = client.get("/health/live").extensions["network_stream"]
            port = stream.get_extra_info("client_addr")[1]
            for worker in workers(server):
                if any(each.raddr[1:] == (port,) for each in worker.net_connections()):
                    by_worker[worker.pid] = client
            return len(by_worker) == 2

        until(one_more)
        yield list(by_worker.values())


def test_connections_that_come_at_once_are_shared(server):
    with ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(connect(server))
        until(lambda: sum(map(connections_of, workers(server))) == 20)
        assert min(map(connections_of, workers(server))) >= 5


def test_each_request_gets_its_own_answer_and_is_counted(server, pair):
    def car_in_shifted(number):
        frames = (np.roll(frame, -8 * number, 1) for frame in pair)
        x1, _, x2, _ = client.detect(*frames, classes="car").detections[0].box
        return (x1 + x2) / 2 + 8 * number

    before = metric(server, "icfusion_requests_total", route="/detect", status="200")
    with Client(server.url) as client, ThreadPoolExecutor(5) as pool:
        assert list(pool.map(car_in_shifted, range(10))) == pytest.approx([472] * 10, abs=6)
    assert metric(server, "icfusion_requests_total", route="/detect", status="200") == before + 10


def test_the_queue_is_one_for_all(server):
    (server.folder / "batches").write_text("")
    with ThreadPoolExecutor(8) as pool:
        posts = [hold_the_engine(server, pool), *(pool.submit(post, server) for _ in range(5))]
        try:
            until(lambda: metric(server, "icfusion_queue") == 6)
            assert_problem(post(server), 503, "queue is full")
        finally:
            server.hang.unlink()
    assert all(each.result().is_success for each in posts)


def test_a_camera_has_one_owner_and_one_feed(server, clients):
    with clients[0].stream("GET", "/cameras/gate/events") as feed, httpx.Client() as other:
        answers = [
            client.post(f"{server.url}/detect?camera=gate&frame_id={number}", files=FILES).json()
            for number, client in enumerate([clients[1], other] * 2)
        ]
        lines = (line for line in feed.iter_lines() if line.startswith("data:"))
        events = [json.loads(line[5:]) for line in islice(lines, 4)]
    ids = [[hit["track_id"] for hit in each["detections"]] for each in answers + events]
    assert len(set(ids[0])) == 3 and ids == ids[:1] * 8


def test_no_update_of_a_camera_is_lost_among_threads(server):
    with Client(server.url) as client:
        assert len(list(client.map([FILES.values()] * 24, concurrency=6, camera="yard"))) == 24
        assert client.cameras()[1]["pairs"] == 24


def test_every_worker_gets_a_new_model(server, clients):
    (server.folder / "model.onnx").write_bytes(starter_with(name="second"))
    for client in clients:
        until(lambda: client.post("/detect", files=FILES).json()["model"]["name"] == "second")  # noqa: B023


def test_a_killed_worker_costs_only_its_own_requests_and_is_replaced(server, clients):
    (server.folder / "batches").write_text("")
    server.hang.touch()
    with ThreadPoolExecutor() as pool:
        try:
            posts = [pool.submit(each.post, "/detect?camera=gate", files=FILES) for each in clients]
            until(lambda: metric(server, "icfusion_queue") == 2 and server.batches())
            (killed := workers(server)[0]).kill()
            until(lambda: metric(server, "icfusion_queue") == 1)
        finally:
            server.hang.unlink()
    (survivor,) = [each.result() for each in posts if not each.exception()]
    assert_finds_the_sample(survivor.json()["detections"])
    until(lambda: len(workers(server)) == 2 and killed not in workers(server))
    assert post(server, camera="gate").is_success
    assert metric(server, "icfusion_worker_restarts_total") == 1


def test_the_key_holds_in_workers_and_kill_9_leaves_nothing_behind():
    with serving("--device", "cpu", "--workers", 2, ICFUSION_API_KEY="s3cret") as server:
        assert [post(server).status_code for _ in range(4)] == [401] * 4
        assert_finds_the_sample(Client(server.url, api_key="s3cret").detect(**FILES).detections)
        children = workers(server)
        # Memory with no name ends with its last process, and takes no room in /dev/shm.
        maps = "".join(Path(f"/proc/{child.pid}/maps").read_text() for child in children)
        assert "memfd:icfusion" in maps and "/dev/shm" not in maps
        server.kill()
        until(lambda: not any(map(is_alive, children)))
        with pytest.raises(httpx.ConnectError):
            HTTP.get(server.url)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_sigterm_answers_what_the_workers_hold(tmp_path):
    with faulty_server(tmp_path, "--workers", 2) as server, ThreadPoolExecutor() as pool:
        posts = [hold_the_engine(server, pool), *(pool.submit(post, server) for _ in range(3))]
        until(lambda: metric(server, "icfusion_queue") == 4)
        server.terminate()
        until(lambda: isinstance(pool.submit(HTTP.get, server.url).exception(), httpx.ConnectError))
        server.hang.unlink()
        assert all(each.result().is_success for each in posts) and server.wait(30) == 0


@pytest.mark.parametrize(
    ("device", "cores", "count"), [("cpu", 2, 1), ("cpu", 64, 4), ("cuda", 2, 1), ("cuda", 16, 15)]
)
def test_the_default_follows_the_cores_and_the_device(monkeypatch, device, cores, count):
    monkeypatch.setattr(pool_of_workers, "usable_cores", lambda: cores)
    assert pool_of_workers.worker_count(Settings(device=device)) == count
