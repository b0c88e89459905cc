"""The Open Inference Protocol, with Triton's own client."""

import base64

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from icfusion_client import Client
from tests.server.test_detect import FILES, assert_problem
from tests.support import HTTP


@pytest.fixture(scope="module")
def client(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as client:
        yield client


def tensors(frames, binary=True):
    return [
        triton.InferInput(name, frame.shape, np_to_triton_dtype(frame.dtype)).set_data_from_numpy(
            frame, binary
        )
        for name, frame in frames.items()
    ]


def files(**changed):
    return tensors({name: np.array([file], object) for name, file in (FILES | changed).items()})


def test_health_and_metadata(client):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("icfusion") and client.is_model_ready("starter", "1")
    assert not client.is_model_ready("other") and not client.is_model_ready("icfusion", "2")
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert [each["name"] for each in client.get_model_metadata("icfusion")["inputs"]] == [*FILES]


def test_files_give_what_detect_gives(client, server):
    expected = Client(server.url).detect(**FILES, unit="centikelvin").detections
    answer = client.infer("icfusion", files(), request_id="7", parameters={"unit": "centikelvin"})
    assert answer.get_response()["id"] == "7"
    assert answer.as_numpy("labels").tolist() == [hit.label.encode() for hit in expected]
    for output, field in [("boxes", "box"), ("scores", "score"), ("peak_celsius", "peak_celsius")]:
        assert np.allclose(answer.as_numpy(output), [getattr(hit, field) for hit in expected])


@pytest.mark.parametrize("binary", [True, False])
def test_arrays_and_chosen_outputs(client, server, pair, binary):
    expected = Client(server.url).detect(*pair, classes="car").detections
    inputs = tensors({"ir": pair[1][None], "rgb": pair[0][None]}, binary)
    outputs = [triton.InferRequestedOutput("boxes", binary)]
    answer = client.infer("icfusion", inputs, "1", outputs, parameters={"classes": "car"})
    assert np.allclose(answer.as_numpy("boxes"), [hit.box for hit in expected])
    assert answer.as_numpy("scores") is None


def test_an_empty_scene_and_one_sensor(client):
    answer = client.infer("icfusion", files()[1:], parameters={"threshold": 1})
    assert answer.as_numpy("boxes").shape == (0, 4)
    assert answer.get_response()["parameters"]["rgb_status"] == "missing"


def test_errors_reach_the_client(client):
    with pytest.raises(InferenceServerException, match="ir: not a whole"):
        client.infer("icfusion", files(ir=b"junk"))
    with pytest.raises(InferenceServerException, match="treshold: unknown key"):
        client.infer("icfusion", files(), parameters={"treshold": 0.5})


def test_plain_json(server):
    def infer(**tensor):
        body = {"inputs": [{"name": "ir", **tensor}]}
        return HTTP.post(f"{server.url}/v2/models/icfusion/infer", json=body)

    answer = infer(datatype="BYTES", shape=[1], data=[base64.b64encode(FILES["ir"]).decode()])
    assert "person" in answer.json()["outputs"][4]["data"]
    for data in ([1], [[1], 2], None, {"a": 1}, [300] * 81, ["x"] * 81):
        assert_problem(infer(datatype="UINT8", shape=[9, 9], data=data), 422, "^ir: the data")
    too_long = {"binary_data_size": 81}
    assert_problem(infer(datatype="UINT8", shape=[9, 9], parameters=too_long), 422, "^ir: binary")
