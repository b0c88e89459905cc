"""Safe defaults, and starts that must fail."""

import shutil
from pathlib import Path

import httpx
import pytest

from icfusion_client import AuthenticationError, Client
from tests.server.test_detect import FILES, assert_problem
from tests.support import IR, RGB, icfusion, serving


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_without_a_key_other_sites_are_refused(server, headers):
    assert_problem(
        httpx.post(f"{server.url}/detect", files=FILES, headers=headers),
        403,
        f"^{next(iter(headers))}",
    )


def test_its_own_page_may_call_it(server):
    assert httpx.post(
        f"{server.url}/detect", files=FILES, headers={"Origin": server.url}
    ).is_success


def test_with_a_key_only_probes_and_docs_are_open():
    with serving(ICFUSION_API_KEY="s3cret", ICFUSION_DEVICE="cpu") as server:
        for path in ("/health/live", "/health/ready", "/docs", "/openapi.json"):
            assert httpx.get(server.url + path).is_success
        for path in (
            "/model",
            "/metrics",
            "/model?api_key=s3cret",
            "/docs/static/%2e%2e/%2e%2e/model",
        ):
            assert httpx.get(server.url + path).status_code in (401, 404)
        assert (
            httpx.get(f"{server.url}/model", headers={b"Authorization": b"Bearer \xff"}).status_code
            == 401
        )
        with pytest.raises(AuthenticationError):
            Client(server.url, api_key="wrong").detect(RGB, IR)
        assert len(Client(server.url, api_key="s3cret").detect(RGB, IR).detections) == 3
        assert "s3cret" not in server.log()


@pytest.mark.skipif(not Path("/proc/self/net/tcp").exists(), reason="needs Linux")
def test_its_only_sockets_are_on_loopback_and_its_own_port(server):
    httpx.post(f"{server.url}/detect", files=FILES)
    process = Path(f"/proc/{server.pid}")
    own = {link.readlink().name for link in (process / "fd").iterdir() if link.exists()}
    rows = [
        line.split()
        for table in (process / "net").glob("[tu][cd]p*")
        for line in table.read_text().splitlines()[1:]
    ]
    addresses = {row[1] for row in rows if f"socket:[{row[9]}]" in own}
    assert addresses == {f"0100007F:{httpx.URL(server.url).port:04X}"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "0.0.0.0"], "needs a key"),
        (["--model", "missing.onnx"], "missing.onnx: No such file"),
        (["--precision", "fp16", "--device", "cpu"], "cannot give fp16"),
        (["--cameras", "pyproject.toml"], "unknown key"),
    ],
)
def test_a_wrong_start_fails_with_its_cause(arguments, message):
    assert message in icfusion("serve", "--port", 0, *arguments, succeeds=False).stderr


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine without a GPU")
@pytest.mark.parametrize("command", [["serve", "--port", 0, "--device", "cuda"], ["compile"]])
def test_a_missing_gpu_fails_the_start(command):
    assert "tensorrt is not installed" in icfusion(*command, succeeds=False).stderr


def test_an_unknown_camera_is_a_404(tmp_path):
    (tmp_path / "c.toml").write_text('[cameras.gate]\nunit = "centikelvin"\n')
    with serving(
        "--cameras", tmp_path / "c.toml", "--backend", "torch", "--device", "cpu"
    ) as server:
        assert_problem(httpx.post(f"{server.url}/detect?camera=yard", files=FILES), 404, "^camera")
        assert Client(server.url).detect(RGB, IR, camera="gate").detections[0].peak_celsius > 25
