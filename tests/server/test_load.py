"""Queueing, batching and overload, against a real server process."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import numpy as np
import psutil
import pytest

from icfusion.serving.lanes import Lanes
from tests.server.faulty import faulty_server
from tests.server.test_detect import FILES, assert_problem
from tests.support import HTTP, assert_finds_the_sample, encoded, metric, until


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with faulty_server(
        tmp_path_factory.mktemp("load"), "--max-queue", 8, "--deadline", 60
    ) as server:
        yield server


@pytest.fixture
def server(shared_server):
    until(lambda: metric(shared_server, "icfusion_queue") == 0)
    (shared_server.folder / "batches").write_text("")
    yield shared_server
    shared_server.hang.unlink(missing_ok=True)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(40) as pool:
        yield pool


def post(server, files=FILES, timeout=60, **query):
    return HTTP.post(f"{server.url}/detect", files=files, params=query, timeout=timeout)


def hold_the_engine(server, pool):
    server.hang.touch()
    first = pool.submit(post, server)
    until(server.batches)
    return first


def settle(server, in_hand):
    """Until so many are in hand, and the server has decoded them and fallen idle."""
    until(lambda: metric(server, "icfusion_queue") == in_hand)
    until(lambda: psutil.Process(server.pid).cpu_percent(0.3) < 8)


def connect(server):
    return socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=30)


def begin_upload(server, sent, promised):
    connection = connect(server)
    connection.sendall(
        b"POST /detect HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n" % promised + bytes(sent)
    )
    return connection


def test_close_views_count_against_the_queue(server, pool):
    posts = [hold_the_engine(server, pool), pool.submit(post, server, detail="full")]
    settle(server, 6)
    assert_problem(post(server, detail="full"), 503, "no room for this pair's 5 views")
    server.hang.unlink()
    for each in posts:
        assert each.result().status_code == 200
    until(lambda: metric(server, "icfusion_queue") == 0)


def test_a_drifted_pair_counts_twice_against_the_queue(server, pool, pair):
    drifted = FILES | {"ir": encoded(np.roll(pair[1], 24, axis=1), "PNG")}
    posts = [hold_the_engine(server, pool), pool.submit(post, server, drifted)]
    settle(server, 3)
    server.hang.unlink()
    assert [each.result().status_code for each in posts] == [200, 200]
    until(lambda: metric(server, "icfusion_queue") == 0)


def test_a_lone_pair_goes_at_once_those_that_wait_are_batched_and_the_rest_refused(server, pool):
    posts = [hold_the_engine(server, pool), *(pool.submit(post, server) for _ in range(7))]
    settle(server, 8)
    assert HTTP.get(f"{server.url}/health/ready").is_success
    refusal = post(server)
    assert_problem(refusal, 503, "queue is full")
    assert refusal.headers["retry-after"] == "1"
    with begin_upload(server, 0, 1000) as unsent:  # refused before its body is even sent
        assert unsent.recv(100).startswith(b"HTTP/1.1 503")
    server.hang.unlink()
    for each in posts:
        assert_finds_the_sample(each.result().json()["detections"])
    assert server.batches() == [1, 4, 3]


def test_a_corrupt_frame_and_an_overflow_fail_alone_among_good_requests(server, pool, pair):
    white = np.full_like(pair[0], 255)
    white[-200:] = pair[0][-200:]  # or it would be taken for blank
    first = hold_the_engine(server, pool)
    bad = [FILES | {"ir": FILES["ir"][:5000]}, FILES | {"rgb": encoded(white)}]
    posts = [pool.submit(post, server, files) for files in [*bad, *[FILES] * 5]]
    settle(server, 7)
    server.hang.unlink()
    assert_problem(posts[0].result(), 422, "^ir")
    assert_problem(posts[1].result(), 500, "overflowed")
    for each in [first, *posts[2:]]:
        assert_finds_the_sample(each.result().json()["detections"])


def test_the_work_of_clients_that_hang_up_or_run_out_of_time_is_dropped(server, pool):
    first = hold_the_engine(server, pool)
    for burst in [pool.submit(post, server, timeout=0.5) for _ in range(5)]:
        assert isinstance(burst.exception(), httpx.TimeoutException)
    assert_problem(post(server, deadline_ms=2000), 408, "^deadline_ms")
    settle(server, 1)
    server.hang.unlink()
    assert first.result().is_success and post(server).is_success
    assert server.batches() == [1, 1]


def test_in_overload_each_request_gets_its_own_answer_or_a_refusal(server, pool, pair):
    def shifted(number):
        frames = (encoded(np.roll(frame, -8 * (number % 10), 1), "NPY") for frame in pair)
        return post(server, dict(zip(FILES, frames, strict=True)), classes="car", frame_id=number)

    answers = list(pool.map(shifted, range(120)))
    assert {answer.status_code for answer in answers} == {200, 503}
    for number, answer in enumerate(answers):
        if answer.is_success:
            assert answer.json()["frame_id"] == str(number)
            x1, _, x2, _ = answer.json()["detections"][0]["box"]
            assert (x1 + x2) / 2 == pytest.approx(472 - 8 * (number % 10), abs=4)


def test_stalled_uploads_hold_neither_the_queue_nor_the_memory(server):
    with ExitStack() as stack:
        for _ in range(30):
            stack.enter_context(begin_upload(server, 10, 1000))
        large = [
            stack.enter_context(begin_upload(server, (32 << 20) - 100, 32 << 20)) for _ in range(8)
        ]
        time.sleep(1.1)
        assert post(server).is_success
        said = []
        for connection in large:
            connection.settimeout(0.1)
            with suppress(TimeoutError):
                said.append(connection.recv(12))
        assert said == [b"HTTP/1.1 408"]


def test_endless_headers_are_refused(server):
    with connect(server) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET / HTTP/1.1\r\nX: ")
        for _ in range(1000):
            connection.sendall(b"x" * 65536)
    assert post(server).is_success


def test_the_largest_frames_stay_within_the_memory_budget(server, pool):
    ramp = np.arange(8000, dtype=np.uint16) + np.full((6250, 1), 27000, np.uint16)
    files = {"ir": encoded(ramp, compress_level=1)}
    process = psutil.Process(server.pid)
    before = peak = process.memory_info().rss
    posts = [pool.submit(post, server, files) for _ in range(6)]
    while not all(each.done() for each in posts):
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert {each.result().status_code for each in posts} <= {200, 503}
    assert any(each.result().is_success for each in posts) and peak - before < 1 << 30


def test_lanes_take_turns():
    lanes = Lanes()
    for item in ["a1", "a2", "a3", "a4", "b1", "c1", "b2"]:
        lanes.put(item[0], item)
    assert [lanes.pop() for _ in range(7)] == ["a1", "b1", "c1", "a2", "b2", "a3", "a4"]
    assert not lanes


def test_connections_that_fall_silent_are_closed(server):
    with connect(server) as silent, begin_upload(server, 0, 1 << 30) as refused:
        assert refused.recv(12) == b"HTTP/1.1 413"
        refused.sendall(b"late")
        assert b"32 MiB" in refused.makefile("rb").read()
        assert silent.recv(1) == b""
