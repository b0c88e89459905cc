"""The server follows .python-version. The SDK runs on older and newer Pythons too."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.cli.test_install import run
from tests.support import IR, RGB, ROOT, program

VERSION = (ROOT / ".python-version").read_text().strip()


def test_the_package_and_the_images_name_that_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert project["project"]["requires-python"] == f">={VERSION}"
    assert project["tool"]["mypy"]["python_version"] == VERSION
    assert f"python:{VERSION}-slim" in (ROOT / "docker/Dockerfile").read_text()


def make_venv(folder, version):
    shutil.copy(ROOT / "Makefile", folder)
    (folder / ".python-version").write_text(f"{version}\n")
    command = [program("make"), ".venv/pyvenv.cfg", f"PYTHON={sys.executable}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_make_says_how_to_get_a_missing_python(tmp_path):
    assert "uv python install 3.99" in make_venv(tmp_path, "3.99").stderr
    assert not (tmp_path / ".venv").exists()


def test_a_venv_of_another_version_is_made_anew(tmp_path):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/pyvenv.cfg").touch()
    (tmp_path / ".venv/bin/python").write_text("#!/bin/sh\necho 3.11")
    (tmp_path / ".venv/bin/python").chmod(0o755)
    assert make_venv(tmp_path, VERSION).returncode == 0
    assert VERSION in run(tmp_path / ".venv/bin/python", "-V", cwd=tmp_path)


def python_of(version):
    places = [*Path.home().glob(f".pyenv/versions/{version}*/bin/python"), f"python{version}"]
    found = next(filter(None, map(shutil.which, places)), None)
    return found or pytest.skip(f"needs Python {version}")


@pytest.mark.parametrize("version", ["3.11", "3.15"])
def test_the_sdk_on_other_pythons(server, tmp_path, version):
    run(python_of(version), "-m", "venv", "--without-pip", tmp_path, cwd=tmp_path)
    python = tmp_path / "bin/python"
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-compile", ROOT / "clients/python", cwd=tmp_path)
    script = f"""
import asyncio, icfusion_client as sdk
frames = {str(RGB)!r}, {str(IR)!r}
async def detect():
    async with sdk.AsyncClient({server.url!r}) as client:
        return await client.detect(*frames)
with sdk.Client({server.url!r}) as client:
    print(len(client.detect(*frames).detections), len(asyncio.run(detect()).detections))
"""
    assert run(python, "-W", "error", "-c", script, cwd=tmp_path) == "3 3\n"
