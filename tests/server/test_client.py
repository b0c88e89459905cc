import asyncio
import socket
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from PIL import Image

from icfusion_client import (
    AsyncClient,
    BusyError,
    Client,
    DeadlineError,
    FrameError,
    RequestError,
    ServerError,
    UnreachableError,
)
from tests.support import IR, RGB, assert_finds_the_sample


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture(params=["client", "detector"])
def detect(request):
    """The SDK and the library take the same arguments."""
    return request.getfixturevalue(request.param).detect


@pytest.mark.parametrize(
    "load",
    [str, lambda path: path.read_bytes(), Image.open, lambda path: np.asarray(Image.open(path))],
)
def test_every_kind_of_frame_gives_the_files_boxes(detect, load):
    expected = detect(RGB, IR).detections
    assert_finds_the_sample(expected)
    assert detect(load(RGB), load(IR)).detections == expected


def test_opencv_arrays(detect):
    rgb, ir = cv2.imread(str(RGB)), cv2.imread(str(IR), cv2.IMREAD_UNCHANGED)
    assert detect(rgb, ir, channel_order="bgr").detections == detect(RGB, IR).detections


def test_options(detect):
    moment = datetime(2027, 1, 2, tzinfo=UTC)
    result = detect(ir=IR, classes=["person"], unit="centikelvin", frame_id=7, captured_at=moment)
    assert (result.frame_id, result.captured_at) == ("7", moment.isoformat())
    assert result.sensors["rgb"].status == "missing"
    assert [round(hit.peak_celsius / 5) for hit in result.detections] == [7, 7]


def test_errors(client):
    with pytest.raises(RequestError, match=r"^422: ir: not a whole"):
        client.detect(RGB, b"junk")
    with pytest.raises(FrameError, match=r"^rgb: .*No such file"):
        client.detect("missing.jpg", IR)
    with socket.socket() as closed, pytest.raises(UnreachableError):
        closed.bind(("127.0.0.1", 0))
        Client(f"http://127.0.0.1:{closed.getsockname()[1]}").model()


def test_map_keeps_the_order_reads_lazily_and_outlives_a_bad_pair(client, pair):
    taken = []

    def pairs():
        rgb, ir = pair[0].copy(), pair[1].copy()
        for number in range(6):  # one buffer, as a capture loop has
            rgb[:], ir[:] = (np.roll(frame, -12 * number, 1) for frame in pair)
            taken.append(number)
            yield rgb, b"junk" if number == 2 else ir

    results = client.map(pairs(), concurrency=3, classes="car")
    found = [next(results), next(results)]
    assert len(taken) <= 4
    with pytest.raises(RequestError):
        next(results)
    lefts = [result.detections[0].box[0] for result in [*found, *results]]
    assert np.subtract(lefts[0], lefts) == pytest.approx([0, 12, 36, 48, 60], abs=5)


def test_the_async_client(server, client):
    async def use():
        async with AsyncClient(server.url) as other:
            assert (await other.model()) == client.model()
            assert (await other.cameras()) == []
            with pytest.raises(RequestError, match="ir: not a whole") as refusal:
                await other.detect(RGB, b"junk")
            assert refusal.value.request_id in server.log()
            return [result async for result in other.map([(RGB, IR), (None, IR), (RGB, None)])]

    results = asyncio.run(use())
    assert results[0].detections == client.detect(RGB, IR).detections
    assert [result.sensors["rgb"].status for result in results] == ["ok", "missing", "ok"]


def test_results_convert_to_supervision(client):
    result = client.detect(RGB, IR)
    found = result.to_supervision()
    assert np.allclose(found.xyxy, [hit.box for hit in result.detections])
    assert sorted(found["class_name"]) == ["car", "person", "person"]
    assert len(client.detect(RGB).to_supervision("ir")) == 0


@contextmanager
def proxy(*answers):
    """Gives each answer in turn, and the last for ever. Yields its URL and the requests' times."""
    times = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            times.append(time.monotonic())
            status, headers = answers[min(len(times), len(answers)) - 1]
            if status is None:
                return time.sleep(headers)
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", times
        finally:
            server.shutdown()


def test_retries_honour_retry_after_and_back_off():
    with proxy((503, {"Retry-After": "1"}), (None, 0), (502, {}), (200, {})) as (url, times):
        assert Client(url).model() == {}
    assert (np.diff(times) >= [1, 0.1, 0.2]).all()


@pytest.mark.parametrize(
    ("answer", "settings", "error", "attempts"),
    [
        ((502, {}), {"retries": 2}, ServerError, 3),
        ((503, {"Retry-After": "0"}), {"retries": 0}, BusyError, 1),
        ((503, {"Retry-After": "60"}), {}, BusyError, 1),
        ((500, {"Content-Type": "application/problem+json"}), {}, ServerError, 1),
        ((404, {}), {}, RequestError, 1),
        ((None, 1), {"timeout": 0.3}, DeadlineError, 1),
    ],
)
def test_retries_end(answer, settings, error, attempts):
    with proxy(answer) as (url, times), pytest.raises(error):
        Client(url, **settings).model()
    assert len(times) == attempts
