"""Measuring how fast something detects."""

import io
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from PIL import Image

from icfusion.frames.decode import Size
from icfusion.frames.viewing import picture_of
from icfusion.sample import sample_pair


class Timing(NamedTuple):
    requests: int
    pairs_per_s: float
    p50_ms: float
    p95_ms: float
    p99_ms: float


def measure(call: Callable[[], object], seconds: float, clients: int = 1) -> Timing:
    """Each client makes one call after another, until the time is up."""
    call()
    started = time.perf_counter()

    def client(_: int) -> list[float]:
        moments = [time.perf_counter()]
        while len(moments) == 1 or moments[-1] < started + seconds:
            call()
            moments.append(time.perf_counter())
        return list(np.diff(moments))

    with ThreadPoolExecutor(clients) as pool:
        times = np.concatenate(list(pool.map(client, range(clients))))
    rate = len(times) / (time.perf_counter() - started)
    p50, p95, p99 = (1000 * np.percentile(times, [50, 95, 99])).round(2).tolist()
    return Timing(len(times), round(rate, 2), p50, p95, p99)


def sample_jpegs(size: Size = (640, 480)) -> tuple[bytes, bytes]:
    rgb, ir = sample_pair()
    files = io.BytesIO(), io.BytesIO()
    for picture, file in zip((rgb, picture_of(ir, "ir", ir.shape[1])), files, strict=True):
        Image.fromarray(picture).resize(size).save(file, "JPEG", quality=90)
    return files[0].getvalue(), files[1].getvalue()
