"""A server for the page's tests: with a key, with markup in a label, and with clips to play."""

import signal
import tomllib
from contextlib import contextmanager

import httpx
import pytest

from tests.streams.rig import swaying, write_clip
from tests.support import serving, starter_with, until

KEY = "s3cret"
MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 360, "height": 740}}
SOURCES = 'rgb_source = "rgb.mp4"\nir_source = "ir.mp4"\nfps = 2\n'
GATE = f"[cameras.gate]\n{SOURCES}"


@contextmanager
def running_site(folder):
    for sensor in ("rgb", "ir"):
        write_clip(folder / f"{sensor}.mp4", swaying(sensor, 5), 5)
    (folder / "model.onnx").write_bytes(starter_with(labels=("person", MARKUP, "bicycle")))
    (file := folder / "cameras.toml").touch()
    arguments = "--cameras", file, "--model", folder / "model.onnx", "--allow-source-edits"
    with (
        serving("--device", "cpu", *arguments, ICFUSION_API_KEY=KEY) as server,
        httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {KEY}"}) as api,
    ):

        def use(text):
            readings = server.log().count("was read again")
            file.write_text(f"# The test's cameras\n{text}")
            server.send_signal(signal.SIGHUP)
            until(lambda: server.log().count("was read again") > readings, 10)

        server.folder, server.api, server.use = folder, api, use
        server.saved = lambda: tomllib.loads(file.read_text()).get("cameras", {})
        yield server


def fractions_of(locator, stage):
    """Where an element lies on a stage, as x1, y1, x2, y2."""
    box, frame = locator.bounding_box(), stage.bounding_box()
    x, y = (box["x"] - frame["x"]) / frame["width"], (box["y"] - frame["y"]) / frame["height"]
    return [x, y, x + box["width"] / frame["width"], y + box["height"] / frame["height"]]


def near(expected, margin=0.02):
    return pytest.approx(expected, abs=margin)
