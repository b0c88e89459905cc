"""A generated clip with a standing false alarm: a statue, warm from the sun, that people pass."""

import math
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

import httpx
import numpy as np

from icfusion import scenery
from icfusion.events.review_store import ReviewStore
from icfusion.frames import Profile
from icfusion.reviews import Mark, Review, ReviewedFrames
from icfusion.scenery import Pen
from tests.alarms.site import site
from tests.support import IR, RGB, SAMPLE_OBJECTS, encoded

CAMERAS = """
[history]

[cameras.square]
zones.plinth = { points = [[0.7, 0.6], [0.87, 0.6], [0.87, 0.8], [0.7, 0.8]], count_still = true }
zones.path = [[0.05, 0.7], [0.62, 0.7], [0.62, 1], [0.05, 1]]
"""


@cache
def background():
    canvas = scenery.blank_canvas()
    scenery.street(Pen(canvas, 0, 0, 1))
    figure = scenery.blank_canvas()
    scenery.person(Pen(figure, 500, 205, 1.4), (150, 150, 150, 180))
    is_figure = figure[..., 3] > 0
    canvas[is_figure] = 96, 128, 112, 165  # bronze, and evenly warm
    Pen(canvas, 0, 0, 1).block(468, 345, 532, 372, (150, 148, 140, 80))
    return canvas


def passing(seed, steps=5):
    """The frames of one person's walk along the path. Each seed gives another person and light."""
    rng = np.random.default_rng(seed)
    feet, start, way = rng.uniform(365, 450), rng.uniform(150, 280), rng.choice([-1, 1])
    coat, light = (
        (*rng.integers(30, 170, 3).tolist(), int(rng.integers(165, 200))),
        rng.uniform(0.5, 1),
    )
    height, mottle = 0.85 * (feet - 205), scenery.random_mottle(rng)
    for step in range(steps):
        canvas, x = background().copy(), start + way * step * 0.13 * height
        scenery.person(Pen(canvas, x, feet - height, height / 100), coat, 4 * math.sin(seed + step))
        rgb, ir = scenery.photograph(canvas, rng, mottle)
        yield (
            encoded((rgb * light).astype(np.uint8), "JPEG", quality=90),
            encoded(ir, compress_level=1),
        )


class Square:
    """A server that watches a square, and an operator to whom only the path's alarms are right."""

    def __init__(self, api, passing):
        self.api, self._passing, self._seeds = api, passing, count()

    def someone_passes(self):
        """Ten minutes after the last. Returns the zones' alarms."""
        seed, began = next(self._seeds), datetime.now(UTC) - timedelta(milliseconds=1)
        for number, (rgb, ir) in enumerate(self._passing(seed)):
            options = {"camera": "square", "captured_at": 1.8e9 + 600 * seed + number / 2}
            self.api.post(
                "/detect", params=options, files={"rgb": rgb, "ir": ir}
            ).raise_for_status()
        asked = {"type": "enter", "since": began.isoformat()}
        return self.api.get("/events", params=asked).json()["events"]

    def judge(self, alarm):
        review = self.api.get(f"/reviews/{alarm['id']}").json()
        for mark in review["marks"]:
            if mark["track_id"] == alarm["track_id"]:
                mark["verdict"] = "right" if alarm["zone"] == "path" else "false"
        marking = {"marks": review["marks"], "revision": review["revision"]}
        return self.api.put(f"/reviews/{alarm['id']}", json=marking).raise_for_status().json()

    def review(self, passers):
        for _ in range(passers):
            for alarm in self.someone_passes():
                self.judge(alarm)


@contextmanager
def square(folder, *arguments, cameras=CAMERAS, passing=passing):
    with (
        site(folder, cameras, *arguments, ICFUSION_API_KEY="k") as server,
        httpx.Client(base_url=server.url, headers={"Authorization": "Bearer k"}, timeout=60) as api,
    ):
        yield Square(api, passing)


def review_the_sample(history, times, label="person", verdict="right"):
    """With no server: its nearest person gets this verdict once an hour."""
    corners = tuple(np.divide(SAMPLE_OBJECTS[0][1], [640, 480] * 2))
    marks = [Mark(label=label, corners=corners, verdict=verdict)]
    frames = ReviewedFrames(RGB.read_bytes(), IR.read_bytes(), Profile())
    for hour in range(times):
        time = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=hour)
        review = Review(id=hour, camera="square", time=time, captured_at=None, marks=marks)
        ReviewStore(history).save(review, frames)


def deafened(model):
    """The same engine, with a threshold that nothing reaches."""
    return replace(model, description=model.description.model_copy(update={"threshold": 0.999}))
