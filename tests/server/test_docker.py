"""The Dockerfile and the Compose file. `make test-image` builds and runs the CPU image too."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from icfusion_client import Client
from tests.support import IR, RGB, ROOT, assert_finds_the_sample, environment, program, serving

DOCKER = ROOT / "docker"


def run(*command, **variables):
    return subprocess.run(command, capture_output=True, text=True, env=environment(**variables))


def test_the_dockerfile_passes_hadolint():
    done = run(Path(sys.executable).with_name("hadolint"), DOCKER / "Dockerfile")
    assert done.returncode == 0, done.stdout


def test_compose_serves_on_the_gpus_and_only_with_a_key():
    command = program("docker-compose"), "-f", DOCKER / "compose.yaml", "config", "--format", "json"
    assert "ICFUSION_API_KEY" in run(*command).stderr
    services = json.loads(run(*command, ICFUSION_API_KEY="s3cret").stdout)["services"]
    assert list(services) == ["gpu"]
    site = next(each for each in services["gpu"]["volumes"] if each["target"] == "/site")
    assert not site.get("read_only") and Path(site["source"]).is_dir()
    assert services["gpu"]["environment"]["ICFUSION_API_KEY"] == "s3cret"
    assert (
        services["gpu"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
    )


@pytest.mark.image
@pytest.mark.timeout(1800)
def test_the_cpu_image_detects(tmp_path):
    buildah = program("buildah"), "--storage-driver", "vfs", "--root", tmp_path / "store"
    given = shlex.split(os.environ.get("BUILD_ARGS", ""))
    built = run(
        *buildah, "build", "--isolation", "chroot", "--format", "docker", "--target", "cpu",
        "-f", DOCKER / "Dockerfile", "-t", "icfusion", *given, ROOT,
    )  # fmt: skip
    assert built.returncode == 0, built.stderr
    container = run(*buildah, "from", "icfusion").stdout.strip()

    def inside(*variables):
        return *buildah, "run", "--isolation", "chroot", *(f"-e={v}" for v in variables), container

    assert run(*inside(), "id", "-u").stdout == "10001\n"
    assert "needs a key" in run(*inside(), "icfusion", "serve").stderr
    assert "No module" in run(*inside(), "python", "-c", "import torch").stderr
    command = *inside("ICFUSION_API_KEY=s3cret", "ICFUSION_HOST=127.0.0.1"), "icfusion", "serve"
    with serving(command=command) as server:
        try:
            assert_finds_the_sample(Client(server.url, api_key="s3cret").detect(RGB, IR).detections)
            checking = inside(f"ICFUSION_PORT={server.url.split(':')[2]}")
            assert run(*checking, "python3", "/opt/healthcheck.py").returncode == 0
        finally:
            psutil.Process(server.pid).children(recursive=True)[-1].terminate()
