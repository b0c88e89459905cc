"""A plain install, outside the checkout, detects with no torch present."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, assert_finds_the_sample, environment, serving


def run(*command, cwd):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    yield folder / "venv/bin"
    shutil.rmtree(folder)


def install(venv, *targets):
    pip = sys.executable, "-m", "pip", "--python", venv / "python"
    run(*pip, "uninstall", "--yes", "icfusion", cwd=venv)
    run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", *targets, cwd=venv)


def assert_detects(venv, folder):
    run(venv / "icfusion", "sample", cwd=folder)
    answer = run(
        venv / "icfusion", "detect", "samples/rgb.jpg", "samples/ir.png", "--json", cwd=folder
    )
    assert_finds_the_sample(json.loads(answer)["detections"])
    assert not list(venv.parent.glob("lib/*/site-packages/torch"))


def test_from_a_wheel(venv, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    install(venv, *tmp_path.glob("*.whl"), ROOT / "clients/python")
    assert_detects(venv, tmp_path)
    with serving(command=[venv / "icfusion", "serve"], cwd=tmp_path) as server:
        call = f"Client('{server.url}').detect('samples/rgb.jpg', 'samples/ir.png').detections"
        assert (
            run(
                venv / "python",
                "-c",
                f"from icfusion_client import Client; print(len({call}))",
                cwd=tmp_path,
            )
            == "3\n"
        )
    refusal = subprocess.run([venv / "icfusion", "train", "."], capture_output=True, text=True)
    assert "`train` extra" in refusal.stderr


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_from_a_git_url(venv, tmp_path):
    install(venv, f"git+{ROOT.as_uri()}")
    assert_detects(venv, tmp_path)
