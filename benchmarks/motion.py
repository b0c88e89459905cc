"""What motion detection costs in alarms, and what it saves.

python -m benchmarks.motion [scripts] [clips] [far] [cameras]
"""

import asyncio
import sys
import tempfile
import time
from collections import defaultdict
from itertools import product, takewhile
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from benchmarks.common import ROAD_VAL, made, print_table
from benchmarks.streams import all_live
from icfusion.cameras.attention import Attention
from icfusion.cameras.camera import Camera
from icfusion.cameras.registry import Registry
from icfusion.runtime.loading import load_model
from icfusion.serving.batcher import Batcher
from icfusion.serving.core import Core, Snapshot
from icfusion.serving.lookout import Lookout
from icfusion.serving.model_info import ModelInfo
from icfusion.serving.tally import SUM, Tally
from icfusion.sources.pairing import Paired
from icfusion_client import Client
from tests.rules.scripts import PERFECT, POOR, SCRIPTS, only_false_boxes, only_plinths
from tests.rules.stage import strip
from tests.rules.watching import differences, watched
from tests.streams.rig import write_clip
from tests.streams.test_live import cameras_file
from tests.support import SHARED, serving

SENSORS, RATE, FPS = ("rgb", "ir"), 10, 5
RULES = {
    "zones": {f"{left}": strip(left, left + 0.12) for left in (0.14, 0.44, 0.74)},
    "lines": {"down": [[0.35, 0], [0.35, 1]], "across": [[0, 0.7], [1, 0.7]]},
}
HEADER = ["alarms", "lost", "added", "over a pair late", "pairs looked at"]


def scripts():
    """In the empty scenes, every alarm is false."""
    empty, rows = (only_plinths, only_false_boxes), []
    kinds = {"crossings": [each for each in SCRIPTS if each not in empty], "empty scenes": empty}
    for kind, made_by in kinds.items():
        due, faults, shares = 0, 0, []
        for case in product(made_by, (PERFECT, POOR), (1, 2, 5), range(1000, 1010)):
            (always, _), (on_motion, share) = watched(*case, False), watched(*case, True)
            due += sum(map(len, always.values()))
            faults += differences(always, on_motion)
            shares.append(share)
        rows.append([kind, due, *faults, f"{np.mean(shares):.0%}"])
    print_table(["scripted", *HEADER], rows)


def held(frame, seconds):
    """A still scene, with a sensor's noise."""
    rng = np.random.default_rng(0)
    for _ in range(seconds * RATE):
        noise = 2 * rng.standard_normal(frame.shape[:2], np.float32)
        yield cv2.add(frame, np.dstack([noise] * 3), dtype=cv2.CV_8U)


def footage(clip, sensor):
    with av.open(str(SHARED / f"data/video/{clip}_{sensor}.mp4")) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)][::3]


def encoded(name, frames_of):
    """As a camera would: H.264 at 10 frames a second."""
    return {
        s: made(f"{name}_{s}.mp4", lambda path, s=s: write_clip(path, frames_of(s), RATE))
        for s in SENSORS
    }


async def replayed(model, files, **settings):
    """On the clips' own clock: when each alarm came, the views a pair, and all results."""
    camera = Camera(rgb_source="-", ir_source="-", **RULES, **settings)
    (batcher := Batcher(tally := Tally())).serve([model])
    core = Core(Registry({"a": camera}), batcher)
    core.snapshot = Snapshot(ModelInfo.of([model]), {"a": camera})
    start, alarms, results = time.monotonic(), defaultdict(list), []
    lookout, looks = Lookout("a", camera, Attention(start + 1)), 0
    with av.open(str(files["rgb"])) as rgb, av.open(str(files["ir"])) as ir:
        for number, frames in enumerate(zip(rgb.decode(), ir.decode(), strict=False)):
            if number % (RATE // FPS) == 0:
                paired = Paired(start + number / RATE, dict(zip(SENSORS, frames, strict=True)), 0.0)
                look = lookout.prepare(paired, model.id)
                results.append((await lookout.finish(core, look)).event())
                looks += not look.unchanged
                for event in results[-1].zone_events:
                    alarms[event.type, event.zone].append(len(results))
    batcher.close()
    views = tally.counts["batch_size", (), SUM]
    return alarms, looks / len(results), views / len(results), results


def clips():
    """Each clip is held still for eight seconds before it plays, and after."""
    model, rows = load_model(), []
    for clip in ("smoke", "stairs"):

        def frames_of(sensor, clip=clip):
            frames = footage(clip, sensor)
            return [*held(frames[0], 8), *frames, *held(frames[-1], 8)]

        files = encoded(f"held_{clip}", frames_of)
        always, *_ = asyncio.run(replayed(model, files, motion=False))
        on_motion, share, views, _ = asyncio.run(replayed(model, files))
        faults = differences({key: always[key] for key in {*always, *on_motion}}, on_motion)
        rows.append([clip, sum(map(len, always.values())), *faults, f"{share:.0%}", views])
    print_table(["clip", *HEADER, "views a pair"], rows)


def road_frame(number, sensor):
    path = sorted((ROAD_VAL / sensor).glob("*"))[number]
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def far():
    """A clip in one corner of a 1920x1440 frame, beside eight still ones.

    The camera's low `fps` leaves any engine the time for close views.
    """
    model, rows = load_model(), []

    def frames_of(sensor):
        frames = [cv2.resize(each, (640, 480)) for each in footage("smoke", sensor)]
        whole = np.tile(np.flipud(frames[0]), (3, 3, 1))  # upside down, so that they hold no people
        for frame in frames:
            whole[480:960, 1280:] = frame
            yield whole

    files = encoded("far", frames_of)
    ways = {
        "one pass": {"motion": False},
        "motion": {},
        "`full`": {"detail": "full", "motion": False},
    }
    for name, settings in ways.items():
        _, _, views, results = asyncio.run(replayed(model, files, fps=0.5, **settings))
        boxes = [hit.box for each in results for hit in each.detections if hit.label == "person"]
        inside = sum(x1 > 1270 and 470 < y1 < 960 for x1, y1, _, _ in boxes)
        rows.append([name, inside / len(results), views])
    print_table(["", "people a pair", "views a pair"], rows)


def cameras():
    """In real time: one camera with walkers, beside still ones."""
    busy = encoded("busy", lambda s: [cv2.resize(f, (640, 480)) for f in footage("smoke", s)])
    still = [encoded(f"still{n}", lambda s, n=n: held(road_frame(30 * n, s), 10)) for n in range(4)]
    rows, seconds = [], 20
    for count, motion in ((11, False), (11, True), (18, True), (25, True)):
        files = [busy, *(still[n % len(still)] for n in range(count))]
        tables = {
            str(n): {f"{s}_source": path for s, path in each.items()} | {"motion": motion}
            for n, each in enumerate(files)
        }
        with (
            tempfile.TemporaryDirectory() as folder,
            serving(*cameras_file(Path(folder), **tables)) as server,
        ):
            client, process = Client(server.url), psutil.Process(server.pid)
            time.sleep(30)  # at first, every camera wants every pair
            process.cpu_percent()
            end = time.monotonic() + seconds
            events = list(takewhile(lambda _, end=end: time.monotonic() < end, client.events("0")))
            delay = np.percentile([event.delay_ms for event in events], 95)
            load = process.cpu_percent() / 100
            rows.append(
                [count, motion, len(events) / seconds, round(delay), load, all_live(client)]
            )
    print_table(["still cameras", "motion", "reports/s", "p95 ms", "cores", "all live"], rows)


if __name__ == "__main__":
    runs = {"scripts": scripts, "clips": clips, "far": far, "cameras": cameras}
    for name in sys.argv[1:] or runs:
        runs[name]()
