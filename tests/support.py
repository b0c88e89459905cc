"""Helpers that tests and benchmarks share."""

import io
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from icfusion.runtime.model_file import STARTER, pack, read_model_file

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("ICFUSION_SHARED", ROOT.parent / "shared"))
RGB, IR = ROOT / "samples/rgb.jpg", ROOT / "samples/ir.png"
ICFUSION = [sys.executable, "-m", "icfusion"]
HTTP = httpx.Client(timeout=60, limits=httpx.Limits(max_keepalive_connections=0))


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs {path} from the shared folder, which is not in the repository")
    return SHARED / path


def environment(**variables):
    own = {key: value for key, value in os.environ.items() if not key.startswith("ICFUSION_")}
    return own | variables


def icfusion(*arguments, succeeds=True, **variables):
    command = [*ICFUSION, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment(**variables), timeout=600
    )
    assert (done.returncode == 0) == succeeds, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextmanager
def memory_cap():
    """For fuzzing: no input may make a parser take 64 MiB. Hypothesis's own tables do not count."""
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def program(name):
    places = [ROOT / "build/tools/bin", os.environ["PATH"], "/usr/sbin"]
    path = shutil.which(name, path=os.pathsep.join(map(str, places)))
    return path or pytest.skip(f"needs {name}; .ci/run shows how to install it")


@contextmanager
def running(command, cwd=None, **variables):
    """Yields the process, with its `log()`."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with log.open("w") as file:
            process = subprocess.Popen(
                list(map(str, command)), stdout=file, stderr=file, cwd=cwd,
                env=environment(**variables),
            )  # fmt: skip
        process.log = log.read_text
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def serving(*arguments, command=(*ICFUSION, "serve"), wait_for="Ready", **settings):
    """A server process on a free port, with its `url`."""
    with running([*command, "--port", 0, *arguments], **settings) as process:

        def announced():
            assert process.poll() is None, process.log()
            return re.search(rf"{wait_for} at (https?)://\S+:(\d+)\b", process.log())

        process.url = "{}://127.0.0.1:{}".format(*until(announced, 300).groups())
        yield process


def metric(server, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(HTTP.get(f"{server.url}/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def starter_with(**described):
    """The starter's model file, with these fields of its description changed."""
    file = read_model_file(STARTER)
    description = file.metadata.description.model_copy(update=described)
    return pack(file.graph(), file.metadata.model_copy(update={"description": description})).content


def encoded(pixels, kind="PNG", **settings):
    file = io.BytesIO()
    if kind == "NPY":
        np.save(file, pixels)
    else:
        Image.fromarray(pixels).save(file, kind, **settings)
    return file.getvalue()


def iou(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    overlap = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return overlap / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - overlap)


# Where the sample's objects were drawn.
SAMPLE_OBJECTS = [
    ("person", (96, 222, 164, 413)),
    ("person", (241, 236, 283, 353)),
    ("car", (366, 232, 578, 396)),
]


def assert_finds_the_sample(detections, scale=(1, 1), least_iou=0.7):
    found = [hit if isinstance(hit, dict) else vars(hit) for hit in detections]
    assert len(found) == len(SAMPLE_OBJECTS), found
    for label, box in SAMPLE_OBJECTS:
        expected = np.multiply(box, scale * 2)
        overlaps = [iou(hit["box"], expected) for hit in found if hit["label"] == label]
        assert max(overlaps, default=0) >= least_iou, (label, expected, found)
