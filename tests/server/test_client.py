import socket
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from PIL import Image

from icfusion_client import Client, FrameError, RequestError, UnreachableError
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
