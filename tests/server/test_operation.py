"""TLS, logs, metrics, the API's document, and the doctor."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from icfusion_client import Client, UnreachableError
from tests.server.test_detect import FILES
from tests.support import HTTP, ROOT, environment, icfusion, metric, serving


def test_tls_and_the_images_health_check(tmp_path):
    authority, both, ca_file = trustme.CA(), tmp_path / "server.pem", tmp_path / "ca.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(both)
    authority.cert_pem.write_to_path(ca_file)
    with serving("--device", "cpu", ICFUSION_TLS_CERT=str(both)) as server:
        assert server.url.startswith("https://")
        assert len(Client(server.url, ca_file=ca_file).detect(**FILES).detections) == 3
        with pytest.raises(UnreachableError, match="CERTIFICATE"):
            Client(server.url).model()
        variables = environment(ICFUSION_TLS_CERT="x", ICFUSION_PORT=server.url.split(":")[2])
        check = [sys.executable, ROOT / "docker/healthcheck.py"]
        assert subprocess.run(check, env=variables).returncode == 0
    assert subprocess.run(check, env=variables, capture_output=True).returncode == 1
    assert "PEM" in icfusion("serve", "--port", 0, "--tls-cert", ca_file, succeeds=False).stderr


def test_the_json_log_has_each_request_under_its_id_and_no_key():
    with serving("--log-format", "json", "--device", "cpu", ICFUSION_API_KEY="s3cret") as server:
        headers = {"Authorization": "Bearer s3cret", "X-Request-ID": "gate-17"}
        good = HTTP.post(f"{server.url}/detect", files=FILES, headers=headers)
        bad = HTTP.post(f"{server.url}/s3cret?key=s3cret", headers={"X-Request-ID": 'a "b'})
        lines = {
            line.get("request_id"): line for line in map(json.loads, server.log().splitlines())
        }
        assert "s3cret" not in server.log()
    assert good.headers["x-request-id"] == "gate-17" and bad.headers["x-request-id"].isalnum()
    assert (lines["gate-17"]["route"], lines["gate-17"]["status"]) == ("/detect", 200)
    assert "API key" in lines[bad.headers["x-request-id"]]["detail"]


def test_a_clients_text_makes_no_log_line_and_no_label(server):
    before = metric(server, "icfusion_requests_total", status="422")
    HTTP.post(f"{server.url}/detect", json={"x\nforged line": ""})
    HTTP.post(f"{server.url}/detect?camera=forged", files=FILES)
    HTTP.get(f"{server.url}/forged")
    HTTP.get(f"{server.url}/cameras/forged/events")
    assert "forged line" in server.log() and "\nforged" not in server.log()
    assert "forged" not in HTTP.get(f"{server.url}/metrics").text
    assert metric(server, "icfusion_requests_total", status="422") == before + 1
    assert metric(server, "icfusion_stage_seconds_count", stage="inference") > 0


@pytest.mark.parametrize("phase", ["fuzzing", pytest.param("coverage", marks=pytest.mark.slow)])
def test_schemathesis_finds_no_5xx_and_no_answer_that_the_document_lacks(server, tmp_path, phase):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    done = subprocess.run(
        [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json",
         "--checks", f"{checks},response_schema_conformance", "--seed", "1", "--max-examples", "8",
         "--phases", phase],
        cwd=tmp_path, capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout


def test_real_answers_fit_the_document(server):
    import schemathesis

    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    for path in ("/detect", "/view"):
        answer = HTTP.post(f"{server.url}{path}?unit=centikelvin&camera=a&frame_id=1", files=FILES)
        answer.request.read()
        assert answer.is_success and schema[path]["POST"].is_valid_response(answer)


def test_the_server_connects_to_nothing(tmp_path):
    """strace sees native libraries too. A fresh home has no stored opt-out from their telemetry."""
    from tests.support import ICFUSION, program

    trace = tmp_path / "trace"
    tracing = program("strace"), "-Dfo", trace, "--seccomp-bpf", "-e", "connect,sendto,bind"
    for backend in ("openvino", "onnxruntime"):
        command = *tracing, *ICFUSION, "serve", "--backend", backend
        with serving(command=command, HOME=str(tmp_path), CI="") as server:
            assert HTTP.post(f"{server.url}/detect", files=FILES).is_success
            assert all(HTTP.get(server.url + path).is_success for path in ("/", "/docs"))
        calls = [line for line in trace.read_text().splitlines() if "AF_INET" in line]
        assert calls and all(" bind(" in line for line in calls), calls


def test_the_doctor_says_what_it_found_and_what_to_do(tmp_path):
    said = icfusion("doctor", PATH=str(tmp_path)).stdout
    assert "ok      openvino back end" in said and "absent  NVIDIA driver" in said
    assert 'pip install ".[gpu]"' in said

    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho '535.104, NVIDIA T4, 15360 MiB'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    said = icfusion("doctor", "--model", "lost.onnx", succeeds=False, PATH=str(tmp_path)).stdout
    assert "GPU 0: NVIDIA T4" in said and "driver to 580" in said and "gpu-cu12" in said
    assert "problem model: lost.onnx: No such file" in said
