"""A drawn runner beside a parked car, through the real detector: posted, and as a recording."""

import json

import av
import httpx
import numpy as np
import pytest

from icfusion.sample import sample_pair
from icfusion_client import Client
from tests.streams.rig import write_clip
from tests.support import icfusion, serving

CAMERAS = """
[cameras.yard]
time_zone = "Europe/Berlin"
zones.gate = [[0.25, 0.5], [0.3, 0.5], [0.3, 1], [0.25, 1]]
zones.all = [[0, 0], [1, 0], [1, 1], [0, 1]]
lines.fence = {points = [[0.4, 0.5], [0.4, 1]], schedule = "22:00-06:00"}
"""
RATE, COAT = 2, (150, 45, 40, 185)
TOLD = {("enter", "gate"), ("leave", "gate"), ("enter", "all"), ("cross", "fence")}


@pytest.fixture(scope="module")
def pairs():
    """No pair shows the runner inside the gate."""
    places = 50, 135, 220, 305, 307, 305
    return [sample_pair(seed, [(x, 222, 190, COAT)]) for seed, x in enumerate(places)]


@pytest.fixture(scope="module")
def folder(pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    (folder / "cameras.toml").write_text(CAMERAS)
    write_clip(folder / "rgb.mkv", (rgb for rgb, _ in pairs), RATE, "ffv1", "bgr0")
    write_clip(folder / "ir.mkv", (ir for _, ir in pairs), RATE, "ffv1", "gray16le")
    return folder


def detect(folder, *arguments, rgb="rgb.mkv", ir="ir.mkv", **settings):
    files = rgb if rgb == "-" else folder / rgb, folder / ir, "--cameras", folder / "cameras.toml"
    return icfusion("detect", *files, "--camera", "yard", "--device", "cpu", *arguments, **settings)


def test_posted_frames(pairs, folder):
    with serving("--device", "cpu", "--cameras", folder / "cameras.toml") as server:
        client = Client(server.url)
        results = [
            client.detect(*pair, camera="yard", captured_at=f"2026-03-02T23:00:{n / RATE:04.1f}Z")
            for n, pair in enumerate(pairs)
        ]
        [report] = httpx.get(f"{server.url}/cameras").json()["cameras"]
    events = [event for result in results for event in result.zone_events]
    assert sorted((event.type, event.zone) for event in events) == sorted(TOLD)
    assert len({(event.label, event.track_id) for event in events}) == 1
    assert results[-1].occupancy == report["occupancy"] == {"gate": 0, "all": 1}
    assert report["counts"] == {"fence": {"left": 0, "right": 1}}
    assert report["zones"]["all"] == [[0, 0], [1, 0], [1, 1], [0, 1]]


def test_a_recording_ends_with_the_leaves_of_those_still_there(pairs, folder):
    lines = [json.loads(line) for line in detect(folder, "--json").stdout.splitlines()]
    assert [float(line["captured_at"]) for line in lines] == [n / RATE for n in range(len(pairs))]
    *events, last = (event for line in lines for event in line["zone_events"])
    assert sorted((event["type"], event["zone"]) for event in events) == sorted(TOLD)
    assert (last["type"], last["zone"], last["reason"]) == ("leave", "all", "stopped")


@pytest.mark.parametrize("thermal_alone", [False, True])
def test_a_sensor_that_is_covered_in_a_recording_is_told_once(pairs, folder, thermal_alone):
    covered = [pairs[0][1], *[np.full_like(pairs[0][1], 29_000)] * 5]
    write_clip(folder / "covered.mkv", covered, RATE, "ffv1", "gray16le")
    rgb = "-" if thermal_alone else "rgb.mkv"
    done = detect(folder, "--json", rgb=rgb, ir="covered.mkv", succeeds=not thermal_alone)
    lines = done.stdout.splitlines()
    told = [json.loads(line)["health_events"] for line in lines]
    assert told == [[]] * 5 + [[{"type": "covered", "sensor": "ir"}]]


def test_a_recording_with_a_start_follows_schedules_and_is_told_in_words(folder):
    done = detect(folder, "--start", "2026-03-02T12:00", "--save", folder / "out.mp4")
    assert "2: enter gate: person #" in done.stdout and "stopped at 2.50 s" in done.stdout
    assert "cross" not in done.stdout and "no date" not in done.stderr
    with av.open(str(folder / "out.mp4")) as video:
        drawn = next(video.decode(video=0)).to_ndarray(format="gray")
    assert drawn[300:470, 255:258].max(axis=1).min() > 200  # the fence, in white
