"""Starting, failing, swapping models and stopping, against a real server process."""

import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from icfusion.runtime.model_file import STARTER
from icfusion_client import Client
from tests.server.faulty import faulty_server
from tests.server.test_detect import FILES, assert_problem
from tests.server.test_load import hold_the_engine, post
from tests.support import HTTP, metric, serving, starter_with, until


def probes(server):
    paths = "health/live", "v2/health/live", "health/ready", "v2/health/ready"
    return [HTTP.get(f"{server.url}/{path}").status_code for path in paths]


def test_it_is_live_while_it_builds_and_drains_on_sigterm(tmp_path):
    (tmp_path / "build").touch()
    with faulty_server(tmp_path, wait_for="Listening") as server, ThreadPoolExecutor() as pool:
        assert probes(server) == [200, 200, 503, 503]
        assert_problem(post(server), 503, "loading")
        waiting = pool.submit(Client(server.url).detect, **FILES)
        (tmp_path / "build").unlink()
        assert len(waiting.result().detections) == 3 and probes(server) == [200] * 4

        (tmp_path / "batches").write_text("")
        posts = [hold_the_engine(server, pool), *(pool.submit(post, server) for _ in range(4))]
        until(lambda: metric(server, "icfusion_queue") == 5)
        server.terminate()
        until(lambda: isinstance(pool.submit(probes, server).exception(), httpx.ConnectError))
        server.hang.unlink()
        assert all(each.result().is_success for each in posts)
        assert server.wait(30) == 0


def test_sigterm_ends_a_build(tmp_path):
    (tmp_path / "build").touch()
    with faulty_server(tmp_path, wait_for="Listening") as server:
        server.terminate()
        assert server.wait(30) == 0


def test_a_dead_engine_fails_the_probes_until_it_works_again(tmp_path):
    with faulty_server(tmp_path) as server:
        server.fail.touch()
        assert_problem(post(server), 503, "self-check")
        assert probes(server) == [503] * 4 and metric(server, "icfusion_ready") == 0
        assert "illegal memory access" in server.log()
        server.fail.unlink()
        until(lambda: probes(server) == [200] * 4)
        assert post(server).is_success


def test_a_hung_engine_fails_the_probes_and_then_ends_the_server(tmp_path):
    with faulty_server(tmp_path, "--engine-timeout", 2, "--deadline", 0.5) as server:
        server.hang.touch()
        assert_problem(post(server), 503, "deadline")
        until(lambda: probes(server) == [503] * 4)
        assert server.wait(30) == 1 and "has not answered" in server.log()


def test_each_device_has_a_worker(tmp_path):
    with faulty_server(tmp_path, "--device", "cpu,cpu") as server, ThreadPoolExecutor() as pool:
        assert len(Client(server.url).model()["workers"]) == 2
        posts = [hold_the_engine(server, pool), pool.submit(post, server)]
        until(lambda: server.batches() == [1, 1])
        server.hang.unlink()
        assert all(each.result().is_success for each in posts)


def test_a_new_model_file_is_swapped_in_and_a_bad_one_is_not(tmp_path):
    path, done, names = tmp_path / "model.onnx", threading.Event(), []
    shutil.copy(STARTER, path)
    with serving("--model", path, "--device", "cpu") as server, ThreadPoolExecutor() as pool:
        client = Client(server.url, retries=0)

        def keep_posting():
            while not done.wait(0.02):
                names.append(client.detect(**FILES).model.name)

        posting = [pool.submit(keep_posting) for _ in range(2)]
        try:
            path.write_bytes(starter_with(name="second")[:1_000_000])
            assert "cut short" in until(lambda: client.model()["reload_error"])
            assert set(until(lambda: names)) == {"starter"}
            path.write_bytes(starter_with(name="second"))
            until(lambda: "second" in names)
        finally:
            done.set()
        assert [each.exception() for each in posting] == [None, None]
        assert client.model()["reload_error"] is None


def test_a_server_that_was_paused_in_the_middle_of_a_pair_goes_on(tmp_path):
    with faulty_server(tmp_path, "--engine-timeout", 1.5) as server, ThreadPoolExecutor() as pool:
        held = hold_the_engine(server, pool)
        server.send_signal(signal.SIGSTOP)
        time.sleep(4)
        server.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        server.hang.unlink()
        assert held.result().is_success and probes(server) == [200] * 4
        assert server.poll() is None and "has not answered" not in server.log()
