"""Helpers that tests and benchmarks share."""

import io
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("ICFUSION_SHARED", ROOT.parent / "shared"))
RGB, IR = ROOT / "samples/rgb.jpg", ROOT / "samples/ir.png"
ICFUSION = [sys.executable, "-m", "icfusion"]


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
def serving(*arguments, command=(*ICFUSION, "serve"), cwd=None, **variables):
    """A server process on a free port. Yields the process, with its `url` and `log()`."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with log.open("w") as file:
            process = subprocess.Popen(
                [*command, "--port", "0", *map(str, arguments)],
                stdout=file,
                stderr=file,
                cwd=cwd,
                env=environment(**variables),
            )
        try:
            deadline = time.monotonic() + 300
            while not (found := re.search(r"Ready at http://\S+:(\d+):", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            process.url, process.log = f"http://127.0.0.1:{found[1]}", log.read_text
            yield process
        finally:
            process.terminate()
            process.wait(60)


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
