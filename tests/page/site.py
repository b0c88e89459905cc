"""A server for the page's tests: with a key, with markup in a label, and with clips to play."""

import signal
import tomllib
from contextlib import contextmanager

import httpx
import numpy as np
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
    return pytest.approx(np.array(expected), abs=margin)


def spot(stage, x, y):
    """The place in the window of a point on a stage."""
    stage.scroll_into_view_if_needed()
    frame = stage.bounding_box()
    return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]


def click_on(stage, *points):
    for point in points:
        stage.page.mouse.click(*spot(stage, *point))


def drag_on(stage, start, end):
    mouse = stage.page.mouse
    mouse.move(*spot(stage, *start))
    mouse.down()
    mouse.move(*spot(stage, *end), steps=3)
    mouse.up()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
