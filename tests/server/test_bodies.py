"""Whatever a body holds, it gives frames or our own error."""

import base64
import json
import re
from contextlib import suppress

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icfusion.api import tensors
from icfusion.api.forms import frames_in
from icfusion.errors import InputError
from tests.server.test_detect import FILES
from tests.support import HTTP, assert_finds_the_sample, memory_cap

SMALL = {"rgb": b"\xff\xd8one", "ir": b"\x89PNGtwo"}
MULTIPART = httpx.Request("POST", "http://localhost", files=SMALL)

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@st.composite
def damaged(draw, body):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(body)))
        piece = draw(st.binary(max_size=8) | st.sampled_from([b"\r\n", b"--", b'"', body[:60]]))
        body = body[:start] + piece + body[start + draw(st.integers(0, 12)) :]
    return body


@settings(max_examples=400)
@given(damaged(MULTIPART.read()), st.integers(0, 300))
@memory_cap()
def test_a_damaged_form_reads_alike_however_it_arrives(body, cut):
    def outcome(*chunks):
        with suppress(InputError):
            return frames_in(list(chunks), MULTIPART.headers["content-type"])

    # The multipart library refuses a bare line feed in a header only where a chunk ends on it.
    whole, in_two = outcome(body), outcome(body[:cut], body[cut:])
    assert whole == in_two or (in_two is None and re.search(rb"(?<!\r)\n$", body[:cut]))


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(["rgb", "ir", "x"]), json_values | st.just("AAEC")))
@memory_cap()
def test_any_json(content):
    with suppress(InputError):
        frames = frames_in([json.dumps(content).encode()], "application/json")
        assert [frame is None for frame in frames] == [content.get(n) is None for n in SMALL]


@settings(max_examples=400)
@given(
    st.fixed_dictionaries(
        {
            "name": st.just("ir"),
            "datatype": st.sampled_from(["BYTES", "UINT8", "UINT16", "FP16", "FP32", "BOOL"]),
            "shape": st.lists(st.integers(0, 3) | st.just(2**70), max_size=3),
        },
        optional={
            "data": json_values | st.lists(json_values, max_size=4),
            "parameters": st.fixed_dictionaries({"binary_data_size": st.integers(-1, 9)}),
        },
    ),
    st.binary(max_size=8),
)
@memory_cap()
def test_any_tensor(tensor, tail):
    head = json.dumps({"inputs": [tensor]}).encode()
    with suppress(InputError):
        frame = tensors.read([head, tail], str(len(head)))[1]["ir"]
        assert tensor["datatype"] == "BYTES" or list(frame.shape) == tensor["shape"]


@pytest.mark.parametrize("padding", [b"=", b""])
def test_base64_in_a_text_part(server, padding):
    texts = {name: base64.b64encode(file).replace(b"=", padding) for name, file in FILES.items()}
    parts = {name: (None, text) for name, text in texts.items()}
    assert_finds_the_sample(HTTP.post(f"{server.url}/detect", files=parts).json()["detections"])


def test_an_empty_part_with_no_file_name_is_an_absent_sensor(server):
    answer = HTTP.post(f"{server.url}/detect", files=FILES | {"rgb": (None, b"")}).json()
    assert answer["sensors"]["rgb"]["status"] == "missing"


def test_kserve_requests_with_nulls_and_content_types(server):
    tensor = {"name": "ir", "datatype": "BYTES", "shape": [1], "parameters": None}
    tensor["data"] = [base64.b64encode(FILES["ir"]).decode()]
    for parameters in (None, {"content_type": "np", "headers": None}):
        body = {"id": None, "parameters": parameters, "inputs": [tensor], "outputs": None}
        answer = HTTP.post(f"{server.url}/v2/models/icfusion/infer", json=body)
        assert "person" in answer.json()["outputs"][4]["data"]


@pytest.mark.parametrize(("kibibytes", "status"), [(63, 200), (65, 400)])
def test_the_limit_of_headers_is_as_stated(server, kibibytes, status):
    answer = HTTP.get(f"{server.url}/model", headers={"X-Filler": "x" * (kibibytes << 10)})
    assert answer.status_code == answer.json().get("status", 200) == status
