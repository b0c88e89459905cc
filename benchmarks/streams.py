"""Four RTSP cameras: python -m benchmarks.streams [steady] [outrun] [restarts]"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from itertools import takewhile
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import made, print_table
from icfusion_client import Client
from tests.streams.rig import RtspServer, as_camera_clip, swaying, write_clip
from tests.streams.test_live import cameras_file
from tests.support import SHARED, serving, until

CAMERAS = "abcd"
RATES = {"rgb": 30, "ir": 10}


def clip(sensor):
    def make(path):
        if (real := SHARED / f"data/video/smoke_{sensor}.mp4").exists():
            return as_camera_clip(real, path, RATES[sensor])
        return write_clip(path, swaying(sensor, RATES[sensor]), RATES[sensor])

    return made(f"camera_{sensor}.mp4", make)


@contextmanager
def site(fps):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        rtsp, clips = RtspServer(Path(folder)), {sensor: clip(sensor) for sensor in RATES}
        for sensor, path in clips.items():
            stack.enter_context(rtsp.playing(sensor, path))
        camera = {f"{sensor}_source": rtsp.url(sensor) for sensor in RATES} | {"fps": fps}
        arguments = cameras_file(Path(folder), **dict.fromkeys(CAMERAS, camera))
        server = stack.enter_context(serving(*arguments))
        yield rtsp, Client(server.url), psutil.Process(server.pid)


def all_live(client):
    return all(camera["status"] == "live" for camera in client.cameras())


def connected(client):
    return [each["connected"] for camera in client.cameras() for each in camera["sources"].values()]


def delays(fps, seconds, parts):
    """From when a frame was due to leave the camera to when the SDK has its event."""
    with site(fps) as (rtsp, client, process), rtsp.running(), ThreadPoolExecutor() as pool:
        until(lambda: all_live(client))
        time.sleep(10)
        start, epoch = time.monotonic(), rtsp.epoch + time.time() - time.monotonic()

        def watch(camera):
            rows = []
            for event in takewhile(
                lambda _: time.monotonic() < start + seconds, client.events(camera)
            ):
                # Thermal leads a pair, and its frames leave on the rig's own beat.
                arrived = datetime.fromisoformat(event.captured_at).timestamp()
                sent = arrived - (arrived - epoch + 0.002) % (1 / RATES["ir"])
                delay, memory = 1000 * (time.time() - sent), process.memory_info().rss >> 20
                rows.append((time.monotonic() - start, delay, memory))
            return np.array(rows)

        process.cpu_percent()
        seen = list(pool.map(watch, CAMERAS))
        cores = process.cpu_percent() / 100
    rows, every = [], np.concatenate(seen)
    for part in range(parts):
        begin, end = seconds * part / parts, seconds * (part + 1) / parts
        _, delay, memory = every[(every[:, 0] >= begin) & (every[:, 0] < end)].T
        rows.append([f"{begin:g} to {end:g}", *np.percentile(delay, [50, 95]), round(memory.max())])
    rates = [round(len(each) / seconds, 2) for each in seen]
    print(f"fps = {fps}: {rates} pairs/s, on {cores:.2f} cores")
    print_table(["seconds", "p50 ms", "p95 ms", "MB"], rows)


def restarts():
    rows = []
    with site(1) as (rtsp, client, process):
        for number in range(51):
            with rtsp.running():
                until(lambda: all(connected(client)))
                time.sleep(1.5)
                until(lambda: all_live(client))
                if number % 10 == 0:
                    memory = process.memory_info().rss >> 20
                    rows.append([number, memory, process.num_threads(), process.num_fds()])
            until(lambda: not any(connected(client)))
    print_table(["restarts", "MB", "threads", "open files"], rows)


if __name__ == "__main__":
    runs = {
        "steady": lambda: delays(5, 60, 1),
        "outrun": lambda: delays(30, 600, 5),
        "restarts": restarts,
    }
    for name in sys.argv[1:] or runs:
        runs[name]()
