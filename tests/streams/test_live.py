"""Live cameras, with a real server, RTSP server and broker."""

import asyncio
import json
import math
import re
import signal
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing
from datetime import datetime
from itertools import islice

import httpx
import numpy as np
import psutil
import pytest

from icfusion.events.feed import BACKLOG, Feeds
from icfusion_client import AsyncClient, Client, RequestError
from tests.server.faulty import faulty_server
from tests.streams.rig import (
    PASSWORD,
    RtspServer,
    as_camera_clip,
    mosquitto,
    subscriber,
    write_clip,
)
from tests.support import HTTP, IR, RGB, free_port, icfusion, metric, serving, shared, until


def cameras_file(folder, text="", **cameras):
    for name, keys in cameras.items():
        lines = [f"{key} = {json.dumps(value, default=str)}\n" for key, value in keys.items()]
        text += f"\n[cameras.{json.dumps(name)}]\n{''.join(lines)}"
    (folder / "cameras.toml").write_text(text)
    return "--device", "cpu", "--cameras", folder / "cameras.toml"


def state(server, number=0):
    return HTTP.get(f"{server.url}/cameras").json()["cameras"][number]


def until_status(server, status, number=0):
    return until(lambda: (now := state(server, number))["status"] == status and now)


def until_thermal(server, status):
    """By the sensors, since a camera on a busy machine is rightly `degraded` as well."""
    until(lambda: state(server).get("sensors") == {"rgb": "ok", "ir": status})


def events(server, camera, count):
    with Client(server.url) as client:
        return list(islice(client.events(camera), count))


# The nearer person's feet go from x = 0.20 to 0.30 and back, every six seconds.
DOOR = {"zones.door": [[0.27, 0.8], [0.34, 0.8], [0.34, 1], [0.27, 1]]}


def test_files_play_in_a_loop_at_full_depth_with_stable_ids_and_zones(clips):
    gate = {"rgb_source": "rgb.mp4", "ir_source": "deep.nut", "unit": "centikelvin", **DOOR}
    with serving(*cameras_file(clips, **{"a/b c": gate, "posts": {}})) as server:
        seen = events(server, "a/b c", 40)
        pulled, posting = Client(server.url).cameras()
        assert pulled["status"] == "live" or "overloaded" in pulled["error"]
        assert posting["status"] == "no-source"
        with pytest.raises(RequestError, match="404"):
            events(server, "unknown", 1)

        async def until_the_end():
            async with AsyncClient(server.url) as client, aclosing(client.events("a/b c")) as feed:
                assert (await anext(feed)).camera == "a/b c"
                server.terminate()  # with a reader attached, which must not hold up the drain
                assert await asyncio.to_thread(server.wait, 8) == 0

        asyncio.run(until_the_end())

    assert {event.sensors["ir"].status for event in seen} == {"ok"}
    # A decoder that a busy machine holds up skips to its next keyframe.
    assert np.percentile([abs(event.skew_ms or 0) for event in seen], 80) < 17
    hits = [hit for event in seen for hit in event.detections]
    assert sorted(label for label, _ in {(h.label, h.track_id) for h in hits}) == [
        "car",
        "person",
        "person",
    ]
    assert all(33 < hit.peak_celsius < 37 for hit in hits if hit.label == "person")
    news = [each.type for event in seen for each in event.zone_events]
    first, last = (datetime.fromisoformat(seen[end].captured_at) for end in (0, -1))
    laps = math.ceil((last - first).total_seconds() / 6)  # a slow machine takes more of them
    assert len(news) >= 2 and news == (["enter", "leave"] * laps)[: len(news)]
    assert {event.occupancy["door"] for event in seen} == {0, 1}
    assert len(set(seen[0].to_supervision().tracker_id)) == 3


def test_rtsp_streams_pair_carry_on_alone_and_come_back(clips, tmp_path):
    rtsp = RtspServer(tmp_path)
    arguments = cameras_file(
        tmp_path,
        gate={"rgb_source": rtsp.url("rgb"), "ir_source": rtsp.url("ir")},
        wrong={"ir_source": rtsp.url(f"ir?password={PASSWORD}", f"not-{PASSWORD}")},
    )
    with serving(*arguments, "--log-level", "debug") as server, ExitStack() as stack:
        assert "refused" in until_status(server, "offline")["sources"]["rgb"]["error"]
        stack.enter_context(rtsp.playing("rgb", clips / "rgb.mp4"))
        with rtsp.running():
            with rtsp.playing("ir", clips / "ir.mp4"):
                until_thermal(server, "ok")
                paired = events(server, "gate", 10)
            until_thermal(server, "missing")
            until_status(server, "degraded")  # once that pair has been through the engine
            alone = events(server, "gate", 3)
            until(lambda: "401" in (state(server, 1)["sources"]["ir"]["error"] or ""))
        assert np.median([abs(event.skew_ms or 0) for event in paired]) <= 20
        cars = [hit for event in paired + alone for hit in event.detections if hit.label == "car"]
        assert len(cars) == 13 and len({car.track_id for car in cars}) == 1

        stack.enter_context(rtsp.playing("ir", clips / "ir.mp4"))
        threads = []
        for restart in (1, 2):
            with rtsp.running():
                until(lambda: state(server)["sources"]["ir"]["reconnects"] == restart)  # noqa: B023
                until_thermal(server, "ok")
                threads.append(psutil.Process(server.pid).num_threads())
        assert threads[1] <= threads[0] + 1
        assert metric(server, "icfusion_source_dropped_total", camera="gate", sensor="rgb") > 30
        told = [HTTP.get(f"{server.url}/{path}").text for path in ("cameras", "metrics", "model")]
        assert PASSWORD not in "".join([*told, server.log()])


def test_real_people_on_the_stairs_are_tracked_over_rtsp(tmp_path):
    rtsp, rates = RtspServer(tmp_path), {"rgb": 30, "ir": 10}
    with ExitStack() as stack:
        stack.enter_context(rtsp.running())
        for sensor, rate in rates.items():
            source = shared(f"data/video/stairs_{sensor}.mp4")
            clip = as_camera_clip(source, tmp_path / f"{sensor}.mp4", rate)
            stack.enter_context(rtsp.playing(sensor, clip))
        stairs = {f"{sensor}_source": rtsp.url(sensor) for sensor in rates}
        server = stack.enter_context(serving(*cameras_file(tmp_path, stairs=stairs)))
        until_thermal(server, "ok")
        hits = [hit for event in events(server, "stairs", 25) for hit in event.detections]
    sightings = Counter(hit.track_id for hit in hits if hit.label == "person")
    assert max(sightings.values()) >= 10 and len(sightings) <= sightings.total() / 4


def test_cameras_and_clients_share_a_busy_engine_and_the_newest_frame_wins(clips, tmp_path):
    fast = {"rgb_source": clips / "rgb.mp4", "fps": 100}
    arguments = *cameras_file(tmp_path, a=fast, b=fast), "--deadline", 60
    with faulty_server(tmp_path, *arguments) as server:
        before = [until(lambda n=number: state(server, n)["pairs"]) for number in (0, 1)]
        list(Client(server.url, timeout=60).map([(RGB, IR)] * 40, concurrency=20))
        gained = [state(server, number)["pairs"] - before[number] for number in (0, 1)]
        # Ten batches at least, of which a camera misses every other one while it prepares.
        assert min(gained) >= 5 and max(gained) <= 2 * min(gained)

        with ThreadPoolExecutor() as pool:
            server.hang.touch()
            frames = state(server)["sources"]["rgb"]["frames"]
            reading = pool.submit(events, server, "a", 6)
            until(lambda: state(server)["sources"]["rgb"]["frames"] > frames + 150)
            server.hang.unlink()
        delays = [event.delay_ms for event in reading.result()]
        assert sum(delay > max(delays) * 0.6 for delay in delays) == 1  # the one that was held
        assert state(server)["sources"]["rgb"]["dropped"] > 85


def test_cameras_that_the_engine_cannot_keep_up_with_are_degraded(clips, tmp_path):
    fast = {"rgb_source": clips / "rgb.mp4", "fps": 30}
    with serving(*cameras_file(tmp_path, **dict.fromkeys("abcdefgh", fast))) as server:
        assert "overloaded" in until_status(server, "degraded")["error"]
        assert "cameras.a: the server is overloaded" in server.log()


def test_a_blinded_camera_is_not_live(clips, tmp_path):
    noise = np.random.default_rng(0).integers(100, 156, (10, 120, 160), np.uint8)
    gate = {"rgb_source": clips / "rgb.mp4", "ir_source": write_clip(tmp_path / "n.mp4", noise, 10)}
    with serving(*cameras_file(tmp_path, gate=gate)) as server:
        until_thermal(server, "blank")
        assert state(server)["status"] == "degraded"


def test_mqtt_and_neither_a_dead_broker_nor_a_stuck_reader_stalls_detection(clips, tmp_path):
    port = free_port()
    text = f'[mqtt]\nurl = "mqtt://us:{PASSWORD}@127.0.0.1:{port}"\ntopic = "site"\n'
    gate = {"rgb_source": clips / "rgb.mp4", "ir_source": clips / "ir.mp4", "fps": 2, **DOOR}
    with (
        serving(*cameras_file(tmp_path, text, **{"gate #1": gate})) as server,
        ExitStack() as stack,
    ):
        stuck = stack.enter_context(
            socket.create_connection(("127.0.0.1", httpx.URL(server.url).port))
        )
        stuck.sendall(b"GET /cameras/gate%20%231/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert len(events(server, "gate #1", 3)) == 3
        assert metric(server, "icfusion_mqtt_dropped_total") >= 3

        broker = stack.enter_context(mosquitto(tmp_path, port))
        heard = stack.enter_context(subscriber(port))
        zone_event = json.loads(until(lambda: heard.get("site/gate %231/zones"))[0])
        assert (zone_event["camera"], zone_event["zone"]) == ("gate #1", "door")
        event = json.loads(until(lambda: heard.get("site/gate %231/events"))[0])
        assert len({hit["track_id"] for hit in event["detections"]}) == 3
        until(lambda: b"live" in heard.get("site/gate %231/status", ()))
        assert heard["site/status"] == [b"online"]

        broker.send_signal(signal.SIGSTOP)
        try:
            assert len(events(server, "gate #1", 5)) == 5
        finally:
            broker.send_signal(signal.SIGCONT)
        assert PASSWORD not in server.log()
        server.terminate()
        until(lambda: heard["site/status"][-1] == b"offline")
        assert heard["site/gate %231/status"][-1] == b"offline"


def test_a_slow_reader_loses_its_oldest_events():
    async def read_late():
        feeds = Feeds()
        feeds.join("gate", "reader")
        for number in range(1000):
            feeds.publish("gate", str(number))
        return await feeds.read("gate", "reader")

    assert asyncio.run(read_late()) == [str(number) for number in range(1000 - BACKLOG, 1000)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f'[cameras.a]\nrgb_source = "admin:{PASSWORD}@10.0.0.1/s"',
            "a.rgb_source: expected a URL",
        ),
        (f'[cameras.a]\nrgb_sorce = "rtsp://a:{PASSWORD}@h"', "a.rgb_sorce: unknown key"),
        ('[cameras.a]\nir_source = "cameras.toml"', "a.ir_source: "),
        (
            '[cameras.a]\nir_source = "x"\nzones.z = [[0, 0], [640, 0], [9, 9]]',
            "zones.z: .* fractions",
        ),
        ("[cameras.a]\nzones.z = [[0, 0], [1, 0], [0, 1], [0.9, 0.8]]", "zones.z: .* cross"),
        (f'[mqtt]\nurl = "mqtt://a:{PASSWORD}/x@h"', "mqtt.url: expected mqtt"),
    ],
)
def test_a_wrong_cameras_file_stops_the_start_and_shows_no_password(tmp_path, text, message):
    said = icfusion("serve", "--port", 0, *cameras_file(tmp_path, text), succeeds=False).stderr
    assert re.search(message, said) and PASSWORD not in said
