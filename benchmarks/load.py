"""Overload, against the starter; and a soak, against an engine that takes no time.

python -m benchmarks.load [overload] [soak]
"""

import asyncio
import base64
import itertools
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import cv2
import httpx
import numpy as np
import psutil
import uvloop

from benchmarks.common import print_table
from benchmarks.request_path import null_server
from benchmarks.wrk import as_bytes, from_cameras, jpeg_pairs
from icfusion.sample import sample_pair
from tests.support import encoded, serving

SECONDS = 15
SOAK = 20_000


class Sender:
    """As lean as a client can be, since it shares the server's cores."""

    def __init__(self, url):
        self.request = as_bytes(from_cameras(jpeg_pairs(1), cameras=1)[0])
        self.port, self.idle, self.answers = httpx.URL(url).port, [], []

    async def post(self):
        began = time.monotonic()
        reader, writer = (
            self.idle.pop() if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
        )
        if reader.at_eof():
            return await self.post()
        writer.write(self.request)
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
        self.idle.append((reader, writer))
        return self.answers.append((int(head[9:12]), began, time.monotonic()))

    async def in_turn(self, clients):
        async def client():
            while time.monotonic() < end:
                await self.post()

        end = time.monotonic() + SECONDS
        await asyncio.gather(*(client() for _ in range(clients)))

    async def at_rate(self, rate):
        """On a fixed schedule, whatever the answers say."""
        start = time.monotonic()
        async with asyncio.TaskGroup() as group:
            for number in range(int(rate * SECONDS)):
                await asyncio.sleep(start + number / rate - time.monotonic())
                group.create_task(self.post())

    def rate(self):
        done = [ended for status, _, ended in self.answers if status == 200]
        done = [ended for ended in done if 1 < ended - min(done) < SECONDS - 1]
        return len(done) / (SECONDS - 2)


def overload(server):
    peaks, floods, refusals, statuses = [], [], [], Counter()
    for _ in range(3):
        uvloop.run((calm := Sender(server.url)).in_turn(4))
        uvloop.run((flood := Sender(server.url)).at_rate(10 * calm.rate()))
        peaks.append(calm.rate())
        floods.append(flood.rate())
        refusals += [ended - began for status, began, ended in flood.answers if status == 503]
        statuses.update(status for status, _, _ in flood.answers)
    peak, flooded = np.median(peaks), np.median(floods)
    slowest = 1000 * np.percentile(refusals, 99)
    print_table(
        ["peak pairs/s", "at ten times that", "share", "refusal ms, p99", "statuses", "MB"],
        [[peak, flooded, flooded / peak, slowest, dict(statuses), mb(server)]],
    )  # fmt: skip


def mb(server):
    return psutil.Process(server.pid).memory_info().rss >> 20


def mixed_bodies():
    """Each with the status that it should get."""
    rgb, ir = sample_pair()
    for width in (160, 333, 640, 800, 1280, 1920, 3000):
        size, ir_size = (width, width * 3 // 4), (min(width, 640), min(width, 640) * 3 // 4)
        colour, thermal = encoded(cv2.resize(rgb, size), "JPEG"), cv2.resize(ir, ir_size)
        for kind in ("PNG", "TIFF", "NPY"):
            yield 200, {"files": {"rgb": colour, "ir": encoded(thermal, kind)}}
        yield 200, {"json": {"rgb": base64.b64encode(colour).decode()}}
        yield 422, {"files": {"rgb": colour[: len(colour) // 2], "ir": encoded(thermal, "NPY")}}
        yield 422, {"files": {"thermal": colour}}


def soak(server):
    bodies, rng = list(mixed_bodies()), np.random.default_rng(0)
    http, samples = httpx.Client(base_url=server.url, timeout=60), []

    def post(number, choice):
        status, body = bodies[choice]
        if http.post(f"/detect?camera={number % 3000}", **body).status_code != status:
            raise RuntimeError(f"request {number} got a wrong status")
        samples.append(mb(server))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(post, itertools.count(), rng.integers(len(bodies), size=SOAK)))
    parts = np.array_split(samples, 10)
    print_table(
        ["requests", *np.cumsum([len(part) for part in parts])],
        [["median MB", *(round(np.median(part)) for part in parts)], ["most MB", *map(max, parts)]],
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("overload", "soak"):
        with serving() if name == "overload" else null_server("icfusion", 1) as server:
            {"overload": overload, "soak": soak}[name](server)
