"""A server for the page's tests: with a key, with markup in a label, and with clips to play."""

import signal
import time
import tomllib
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

import httpx
import numpy as np
import pytest

from icfusion.alarms import Alarm
from icfusion.events.database import Entry, Writer
from icfusion_client import Client
from tests.alarms.site import RULES, walk_into_the_gate
from tests.streams.rig import swaying, write_clip
from tests.support import serving, starter_with, until

KEY = "s3cret"
AUTHORISED = {"Authorization": f"Bearer {KEY}"}
MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 360, "height": 740}}
SOURCES = 'rgb_source = "rgb.mp4"\nir_source = "ir.mp4"\nfps = 2\n'
GATE = f"[cameras.gate]\n{SOURCES}"


class Site:
    def __init__(self, process, api, folder):
        self.process, self.api, self.folder = process, api, folder
        self.url, self.log = process.url, process.log
        self._numbers = count()

    def use(self, text):
        readings = self.log().count("was read again")
        (self.folder / "cameras.toml").write_text(f"# The test's cameras\n{text}")
        self.process.send_signal(signal.SIGHUP)
        until(lambda: self.log().count("was read again") > readings, 10)
        time.sleep(0.3)  # requests go by the new cameras from the server's next tick

    def saved(self):
        return tomllib.loads((self.folder / "cameras.toml").read_text()).get("cameras", {})

    def use_history(self, *cameras, more="", alarms_ago_h=()):
        """A new one, with cameras that post. Their slow `fps` keeps them from counting as down."""
        self.history = self.folder / f"history-{next(self._numbers)}"
        self.history.mkdir()
        times = [datetime.now(UTC) - timedelta(hours=hours) for hours in alarms_ago_h]
        alarms = [Alarm(id=id, time=moment, type="down", camera="old")
                  for id, moment in enumerate(sorted(times), 1)]  # fmt: skip
        with closing(Writer(self.history)) as writer:
            writer.add([Entry(alarms, None)], len(alarms), {})
        tables = "".join(f"[cameras.'{name}']\nfps = 0.01{RULES}" for name in cameras)
        self.use(f"[history]\nfolder = '{self.history}'\n{tables}{more}")

    def walk(self, camera):
        """Someone crosses the fence and enters the gate. Returns the alarms, newest first."""
        with Client(self.url, api_key=KEY) as client:
            walk_into_the_gate(client, camera)
        return self.api.get("/events", params={"camera": camera}).json()["events"]


@contextmanager
def running_site(folder):
    for sensor in ("rgb", "ir"):
        write_clip(folder / f"{sensor}.mp4", swaying(sensor, 5), 5)
    (folder / "model.onnx").write_bytes(starter_with(labels=("person", MARKUP, "bicycle")))
    (file := folder / "cameras.toml").touch()
    arguments = "--cameras", file, "--model", folder / "model.onnx", "--allow-source-edits"
    with (
        serving("--device", "cpu", *arguments, ICFUSION_API_KEY=KEY) as process,
        httpx.Client(base_url=process.url, headers=AUTHORISED, timeout=60) as api,
    ):
        yield Site(process, api, folder)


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
