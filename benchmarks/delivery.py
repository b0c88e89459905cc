"""Searching a large history, and a crossing's time to its webhook.

python -m benchmarks.delivery [search] [webhook]
"""

import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from benchmarks.common import interleaved, print_table
from icfusion.alarms import Alarm
from icfusion.events.database import Entry, Writer
from icfusion_client import Client
from tests.alarms.site import receiver, site
from tests.streams.rig import RtspServer, swaying, write_clip
from tests.support import HTTP, until

EVENTS = 1_000_000
RATE, LOOP_S, REACH = 10, 4, 120
FENCE_X = 190  # pixels. The nearer person's feet sway from 130 to 250
ON_THE_LINE_S = {"right": LOOP_S / 4, "left": 3 * LOOP_S / 4}
EARLY_S = 0.5


def fill(folder):
    """Thirteen days of 20 cameras with five rules each. The gate sees no car."""
    rng, now = np.random.default_rng(0), time.time()
    labels, kinds = ("person", "car", "bicycle"), ("enter", "leave", "cross", "dwell")
    picks = rng.integers([20, 5, 3, 4], size=(EVENTS, 4)).tolist()
    with closing(Writer(folder)) as writer:
        for batch in batched(enumerate(picks), 50_000, strict=False):
            alarms = [
                Alarm(
                    id=n + 1, time=datetime.fromtimestamp(now - 1.1 * (EVENTS - n), UTC),
                    camera=f"c{camera}", zone=f"z{zone}" if zone else "gate", type=kinds[kind],
                    label=labels[label if zone else 0], track_id=1, score=0.9, box=(1, 2, 3, 4),
                )
                for n, (camera, zone, label, kind) in batch
            ]  # fmt: skip
            writer.add([Entry(alarms, None)], alarms[-1].id, {})


def search(folder):
    (folder / "history").mkdir()
    fill(folder / "history")
    week_ago = round(time.time() - 7 * 86_400)
    queries = [
        "", "camera=c7", "label=person", "type=enter&type=leave", "zone=gate&label=car",
        f"label=person&until={week_ago}", f"type=cross&before={EVENTS // 10}",
        f"camera=c7&zone=z2&since={week_ago}", "limit=1000",
    ]  # fmt: skip
    with site(folder, "[history]") as server:

        def ask(query):
            HTTP.get(f"{server.url}/events?{query}").raise_for_status()

        times = interleaved({query: partial(ask, query) for query in queries}, rounds=5)
    print_table([f"GET /events, of {EVENTS:,}", "ms"], times.items())


def webhook(folder, loops=8):
    """From when the feet are on the line in the played clip, to when the receiver has the alarm."""
    rtsp = RtspServer(folder)
    clips = {
        sensor: write_clip(folder / f"{sensor}.mp4", swaying(sensor, RATE, LOOP_S, REACH), RATE)
        for sensor in ("rgb", "ir")
    }
    with (
        receiver() as hook, rtsp.running(),
        rtsp.playing("rgb", clips["rgb"]), rtsp.playing("ir", clips["ir"]),
    ):  # fmt: skip
        text = f"""
            [history]
            [[webhooks]]
            url = "{hook.url}"
            type = "cross"
            [cameras.yard]
            rgb_source = "{rtsp.url("rgb")}"
            ir_source = "{rtsp.url("ir")}"
            lines.fence = [[{FENCE_X / 640}, 0.8], [{FENCE_X / 640}, 1]]
        """
        with site(folder, text) as server:
            client = Client(server.url)
            until(lambda: client.cameras()[0]["pairs"] > 5 * LOOP_S)
            time.sleep(-(time.monotonic() - rtsp.epoch) % LOOP_S)  # to the start of a loop
            first, before = len(hook.taken), client.cameras()[0]["pairs"]
            time.sleep(loops * LOOP_S)
            rate = (client.cameras()[0]["pairs"] - before) / (loops * LOOP_S)
            taken = list(zip(hook.arrivals, hook.taken, strict=False))[first:]

    delays, sending, unix_offset = [], [], time.time() - time.monotonic()
    for arrival, alarm in taken:
        # A box's middle is not exactly the feet, so an alarm may come a little early.
        since = arrival - rtsp.epoch - ON_THE_LINE_S[alarm["direction"]]
        delays.append((since + EARLY_S) % LOOP_S - EARLY_S)
        sending.append(arrival + unix_offset - datetime.fromisoformat(alarm["time"]).timestamp())
    header = ["pairs a second", "crossings", "webhooks", "median s", "most s"]
    row = [rate, 2 * loops, len(delays), np.median(delays), max(delays), np.median(sending)]
    print_table([*header, "median s to draw, store and post"], [row])


if __name__ == "__main__":
    for name in sys.argv[1:] or ("search", "webhook"):
        with tempfile.TemporaryDirectory() as folder:
            {"search": search, "webhook": webhook}[name](Path(folder))
