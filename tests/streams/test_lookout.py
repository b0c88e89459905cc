"""What befalls a live camera's sensors and model while its scene is still and the network rests."""

import asyncio
import time
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from icfusion.cameras.attention import CHECK_EVERY_S, Attention
from icfusion.cameras.camera import Camera
from icfusion.cameras.registry import Registry
from icfusion.frames import InputSpec
from icfusion.runtime.engine import Outputs
from icfusion.serving.core import Core, Inference, Snapshot
from icfusion.serving.lookout import Lookout
from icfusion.serving.model_info import ModelInfo
from icfusion.sources.pairing import Paired

RATE, MISHAP_S = 5, 17.0
CAMERA = Camera(rgb_source="rgb.mp4", ir_source="ir.mp4", fps=RATE)
SPEC = InputSpec(width=128, height=128, optional_sensors=("rgb", "ir"))
SCENE = cv2.resize(np.random.default_rng(0).uniform(60, 160, (6, 8)), (160, 120))


def noisy(number):
    noise = np.random.default_rng(number).uniform(-2, 2, SCENE.shape)
    return (SCENE + noise).round().astype(np.uint8)


def watched(pictures_at, seconds=26, model_at=lambda now: "model"):
    """The times of the pairs that the network saw, and the health events with theirs."""
    looks, events, now = [], [], 0.0

    async def find_nothing(job):
        looks.append(now)
        return Inference([Outputs(np.zeros((1, 1)), np.zeros((1, 4)))] * len(job.views), 0)

    def report(camera, told, has_pair):
        events.extend((event.type, event.sensor, now) for event in told)

    async def watch():
        nonlocal now
        outlet = SimpleNamespace(report=report, publish=lambda *_, has_pair: None)
        core = Core(Registry({"gate": CAMERA}, outlet), SimpleNamespace(run=find_nothing))
        lookout = Lookout("gate", CAMERA, Attention(first_check=(start := time.monotonic()) - 0.1))
        for number in range(seconds * RATE):
            now = number / RATE
            about = {"labels": ("person",), "threshold": 0.5, "input": SPEC}
            model = ModelInfo.model_construct(name="", id=model_at(now), **about)
            core.snapshot = Snapshot(model, {"gate": CAMERA})
            frames = {
                sensor: av.VideoFrame.from_ndarray(picture, "gray")
                for sensor, picture in pictures_at(number, now).items()
                if picture is not None
            }
            await lookout.finish(core, lookout.prepare(Paired(start + now, frames, 0), model.id))

    asyncio.run(watch())
    return looks, events


@pytest.mark.parametrize(
    ("thermal", "condition", "within_s"),
    [
        (None, "down", 2.3),
        (np.full_like(noisy(0), 110), "covered", 2.3),
        (noisy(0), "frozen", 2 * CHECK_EVERY_S + 2.3),
    ],
    ids=["down", "covered", "frozen"],
)
def test_a_sensor_that_fails_while_the_network_rests_is_told_of(thermal, condition, within_s):
    def pictures_at(number, now):
        return {"rgb": noisy(1000 + number), "ir": noisy(number) if now < MISHAP_S else thermal}

    looks, events = watched(pictures_at, seconds=30)
    assert [each for each in looks if 2 < each < MISHAP_S] == [4, 8, 12, 16]
    [(told, sensor, when)] = events
    assert (told, sensor) == (condition, "ir")
    assert when - MISHAP_S <= within_s


def test_a_new_model_looks_at_once():
    looks, _ = watched(
        lambda number, now: {"rgb": noisy(number), "ir": noisy(number)},
        seconds=7,
        model_at=lambda now: "old" if now < 6 else "new",
    )
    assert [each for each in looks if each > 2] == [4, 6]


@pytest.mark.parametrize("keyframe_every_s", [2, 4])
def test_keyframes_seen_only_by_the_checks_do_not_pass_for_noise_that_stops(keyframe_every_s):
    def pictures_at(number, now):
        """A codec repeats both pictures between keyframes. Then a torch moves, in RGB alone."""
        keyframe = int(now // keyframe_every_s)
        rgb = noisy(1000 + keyframe)
        if now >= MISHAP_S:
            cv2.circle(rgb, (4 * number % 160, 60), 12, 255, cv2.FILLED)
        return {"rgb": rgb, "ir": noisy(keyframe)}

    assert watched(pictures_at)[1] == []
