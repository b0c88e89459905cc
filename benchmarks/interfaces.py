"""Each way in, on small and large frames; and 4K decoding against OpenCV."""

import base64
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import httpx
import numpy as np

from benchmarks.common import interleaved, print_table
from icfusion import Detector
from icfusion.frames import Profile, prepare
from icfusion.sample import sample_pair
from icfusion_client import Client
from tests.support import SHARED, encoded, icfusion, serving

SIZES = [
    ((160, 120), (160, 120)),
    ((640, 480), (640, 480)),
    ((1920, 1080), (640, 512)),
    ((3840, 2160), (640, 512)),
]


def frames(rgb_size, ir_size):
    """A real scene if there is one. Grain is added, since an enlarged frame decodes too easily."""
    rgb, ir = sample_pair()
    if (real := SHARED / "data/other_cameras/rgb/m3fd_00240.jpg").exists():
        rgb, ir = (
            cv2.imread(str(real), cv2.IMREAD_COLOR_RGB),
            cv2.imread(str(real.parents[1] / "ir" / real.name), 0),
        )
    rgb = cv2.resize(rgb, rgb_size)
    grain = np.random.default_rng(0).integers(6, size=(*rgb.shape[:2], 1), dtype=np.uint8)
    ir = cv2.normalize(cv2.resize(ir, ir_size), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.add(rgb, grain.repeat(3, axis=2)), ir


def folder_ms(files):
    """For each pair, without the command's start."""
    times = []
    for count in (1, 61):
        with tempfile.TemporaryDirectory() as folder:
            for sensor, file in files.items():
                for number in range(count):
                    Path(folder, f"{number}_{sensor}.jpg").write_bytes(file)
            started = time.perf_counter()
            icfusion("detect", folder, folder, "--json", "--align", "stretch")
            times.append(time.perf_counter() - started)
    return 1000 * (times[1] - times[0]) / 60


def interfaces(detector, url):
    http, client, rows = httpx.Client(base_url=url, params={"align": "stretch"}), Client(url), []

    def post(**body):
        http.post("/detect", **body).raise_for_status()

    for rgb_size, ir_size in SIZES:
        arrays = frames(rgb_size, ir_size)
        files = {
            name: encoded(frame, "JPEG", quality=85)
            for name, frame in zip(("rgb", "ir"), arrays, strict=True)
        }
        texts = {name: base64.b64encode(file).decode() for name, file in files.items()}
        calls = {
            "library, arrays": partial(detector.detect, *arrays, align="stretch"),
            "library": partial(detector.detect, **files, align="stretch"),
            "multipart": partial(post, files=files),
            "JSON": partial(post, json=texts),
            "SDK": partial(client.detect, **files, align="stretch"),
            "SDK, arrays": partial(client.detect, *arrays, align="stretch"),
        }
        times = interleaved(calls, rounds=3, calls=3) | {"CLI, folder": folder_ms(files)}
        rows.append(["{}x{}".format(*rgb_size), *times.values()])
    print_table(["ms a pair", *times], rows)


def large_frames(spec):
    rgb, ir = (encoded(frame, "JPEG", quality=85) for frame in frames(*SIZES[-1]))
    profile = Profile(homography=[[3.9, 0.1, 650], [-0.1, 3.9, 110], [0, 0, 1]])
    size = spec.width, spec.height
    to_input = np.diag([size[0] / 3840, size[1] / 2160, 1]) @ profile.homography

    def opencv(flag, interpolation):
        cv2.resize(
            cv2.imdecode(np.frombuffer(rgb, np.uint8), flag), size, interpolation=interpolation
        )
        cv2.warpPerspective(cv2.imdecode(np.frombuffer(ir, np.uint8), 0), to_input, size)

    times = interleaved(
        {
            "icfusion": partial(prepare, rgb, ir, spec, profile),
            "OpenCV, bilinear (aliases)": partial(opencv, cv2.IMREAD_COLOR, cv2.INTER_LINEAR),
            "OpenCV, area": partial(opencv, cv2.IMREAD_COLOR, cv2.INTER_AREA),
        },
        rounds=8,
        calls=2,
    )
    header = [f"4K JPEG of {len(rgb) / 1e6:.1f} MB, with a profile", "ms", "ours as a multiple"]
    print_table(header, [[name, ms, ms / times["icfusion"]] for name, ms in times.items()])


if __name__ == "__main__":
    cv2.setNumThreads(0)
    detector = Detector()
    large_frames(detector.model.description.input)
    with serving() as server:
        interfaces(detector, server.url)
