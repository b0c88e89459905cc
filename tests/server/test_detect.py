"""The HTTP contract, against a real server process."""

import base64
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from tests.support import IR, RGB, assert_finds_the_sample, encoded

FILES = {"rgb": RGB.read_bytes(), "ir": IR.read_bytes()}


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, timeout=60) as client:
        yield client


def assert_problem(response, status, detail):
    assert response.headers["content-type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status, response.text
    assert re.search(detail, response.json()["detail"]), response.text


def test_the_answer(http):
    answer = http.post("/detect", files=FILES).json()
    assert_finds_the_sample(answer["detections"])
    assert list(answer) == ["detections", "sensors", "alignment", "warnings", "model", "timing_ms"]
    assert list(answer["detections"][0]) == ["label", "class_id", "score", "box", "ir_box"]
    assert answer["sensors"]["ir"] == {"status": "ok", "width": 640, "height": 480}
    assert (answer["alignment"], answer["warnings"]) == ("assumed", [])
    assert answer["model"] == {"name": "starter", "id": http.get("/model").json()["id"]}


@pytest.mark.parametrize(
    "encode",
    [
        base64.b64encode,
        base64.encodebytes,
        lambda data: b"data:image/png;base64," + base64.b64encode(data),
    ],
)
def test_json_gives_the_same(http, encode):
    body = {name: encode(data).decode() for name, data in FILES.items()}
    expected = http.post("/detect", files=FILES).json()["detections"]
    assert http.post("/detect", json=body).json()["detections"] == expected


def test_threshold_zero_gives_every_query_sorted_and_clipped(http):
    found = http.post("/detect?threshold=0", files=FILES).json()["detections"]
    scores, boxes = [hit["score"] for hit in found], np.array([hit["box"] for hit in found])
    assert len(found) == 100 and scores == sorted(scores, reverse=True)
    assert (boxes >= 0).all() and (boxes <= [640, 480, 640, 480]).all()


@pytest.mark.parametrize(
    ("query", "count"),
    [("classes=car", 1), ("classes=car,person", 3), ("classes=person&classes=car", 3)],
)
def test_classes(http, query, count):
    assert len(http.post(f"/detect?{query}", files=FILES).json()["detections"]) == count


def test_stamps_are_echoed(http):
    answer = http.post(
        "/detect?frame_id=<b>é&captured_at=2027-01-02T10:00:00+01:00", files=FILES
    ).json()
    assert (answer["frame_id"], answer["captured_at"]) == ("<b>é", "2027-01-02T10:00:00+01:00")


@pytest.mark.parametrize(
    "query",
    [
        "threshold=2",
        "threshold=nan",
        "treshold=0.5",
        "classes=dog",
        "palette=x",
        "captured_at=noon",
        "camera=",
    ],
)
def test_a_wrong_option_is_named(http, query):
    assert_problem(http.post(f"/detect?{query}", files=FILES), 422, f"^{query.split('=')[0]}: ")


def with_type(content, kind):
    return {"content": content, "headers": {"content-type": kind}}


@pytest.mark.parametrize(
    ("request_", "status", "detail"),
    [
        ({"files": {**FILES, "ir": b"junk"}}, 422, "^ir: not a whole"),
        ({"files": {**FILES, "rgb": FILES["rgb"][:9000]}}, 422, "^rgb: cannot be decoded"),
        ({"files": {"rgb": FILES["rgb"], "thermal": FILES["ir"]}}, 422, "^thermal: unknown field"),
        ({"files": [("ir", FILES["ir"]), ("ir", FILES["ir"])]}, 422, "^ir: was sent twice"),
        ({"files": {"rgb": FILES["ir"], "ir": FILES["rgb"]}}, 422, "swapped"),
        ({"files": {"ir": b"P5 9000 9000 255\n"}}, 413, "^ir: 9000x9000"),
        ({}, 422, "no frame was sent"),
        ({"json": {}}, 422, "no usable frame"),
        ({"json": []}, 422, "JSON object"),
        ({"json": {"rgb": 5}}, 422, "^rgb: expected"),
        ({"json": {"rgb": str(RGB)}}, 422, "^rgb: .*not a path"),
        ({"json": {"rgb": "é"}}, 422, "^rgb: not valid base64"),
        (with_type(b'{"\\ud800": ""}', "application/json"), 422, "unknown field"),
        (with_type(b"[" * 100_000, "application/json"), 422, "not valid JSON"),
        (with_type(b"--x\r\nbroken", "multipart/form-data; boundary=x"), 422, "multipart"),
        (with_type(b"x", "multipart/form-data"), 422, "multipart"),
        (with_type(FILES["rgb"], "image/jpeg"), 415, "^Content-Type"),
    ],
)
def test_a_wrong_body_is_named(http, request_, status, detail):
    assert_problem(http.post("/detect", **request_), status, detail)


def raw_request(server, length, body=b""):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=30)
    head = f"POST /detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + body)
    return connection


def test_a_body_over_the_limit_is_refused_before_it_is_sent(server, http):
    with raw_request(server, (32 << 20) + 1) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    unannounced = (b"x" * (1 << 20) for _ in range(33))
    assert_problem(http.post("/detect", content=unannounced), 413, "32 MiB")


def test_stalled_uploads_and_hang_ups_hold_nothing(server, http):
    stalled = [raw_request(server, 30 << 20, b"x") for _ in range(80)]
    assert http.post("/detect", files=FILES).status_code == 200
    for connection in stalled:
        connection.close()
    assert http.post("/detect", files=FILES).status_code == 200
    assert "Traceback" not in server.log()


def test_each_of_many_requests_gets_its_own_answer(http, pair):
    def post(shift):
        rgb, ir = (encoded(np.roll(frame, shift, axis=1), "NPY") for frame in pair)
        return http.post("/detect?classes=car", files={"rgb": rgb, "ir": ir if shift else ir[:99]})

    with ThreadPoolExecutor(8) as pool:
        broken, *answers = pool.map(post, range(0, -160, -20))
    assert_problem(broken, 422, "^ir: ")
    lefts = [answer.json()["detections"][0]["box"][0] for answer in answers]
    assert np.diff(lefts) == pytest.approx([-20] * 6, abs=8)


def test_model_probes_and_metrics(http):
    about = http.get("/model").json()
    assert about["labels"] == ["person", "car", "bicycle"]
    assert (about["backend"], about["device"]) == ("openvino", "cpu")
    assert 0 < about["self_check"]["deviation"] <= about["self_check"]["tolerance"]
    assert http.get("/health/live").is_success and http.get("/health/ready").is_success
    http.post("/detect", files={"ir": FILES["ir"]})
    assert (
        'icfusion_sensor_frames_total{sensor="rgb",status="missing"}' in http.get("/metrics").text
    )
    assert_problem(http.get("/nothing"), 404, "Not Found")


def test_the_docs_need_no_other_site(http):
    page = http.get("/", follow_redirects=True).text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(links) >= 2 and not re.search("https?://", page)
    assert all(http.get(link).is_success for link in links)
    assert "multipart/form-data" in http.get("/openapi.json").text
