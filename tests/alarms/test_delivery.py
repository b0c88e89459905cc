"""From a posted walker to the history, webhooks, streams, the SDK and the command line."""

import asyncio
import csv
import io
import json
import sqlite3
from contextlib import closing
from itertools import count, islice

import numpy as np
import pytest
from PIL import Image
from standardwebhooks import Webhook

from icfusion_client import AsyncClient, Client, RequestError
from tests.alarms.site import RULES, frames_at, receiver, site, walk_into_the_gate
from tests.server.test_detect import assert_problem
from tests.support import HTTP, ICFUSION, icfusion, metric, running, until

SECRET = "whsec_" + "c2VjcmV0" * 4
FORMULA = '=HYPERLINK("x");é'


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    """A server with two workers, after a walker has come before each of two cameras."""
    folder = tmp_path_factory.mktemp("site")
    with receiver() as signed, receiver() as hung, receiver() as picky:
        hung.answering.clear()
        text = f"""
            [history]
            [[webhooks]]
            url = "{hung.url}"
            [[webhooks]]
            url = "{signed.url}"
            secret = "{SECRET}"
            [[webhooks]]
            url = "{picky.url}"
            camera = "yard"
            type = ["enter"]
            [cameras.yard]{RULES}
            [cameras.'{FORMULA}']{RULES}
        """
        with site(folder, text, "--workers", 2) as server, Client(server.url) as client:
            server.told = walk_into_the_gate(client) + walk_into_the_gate(client, FORMULA)
            server.alarms = list(client.history(type=["cross", "enter"]))[::-1]
            server.client, server.folder = client, folder
            server.signed, server.picky = signed, picky
            yield server


def test_what_the_camera_was_told_is_in_the_history_with_its_evidence(walked):
    alarms = walked.alarms
    assert [(each.type, each.zone) for each in alarms] == [
        ("cross", "fence"),
        ("enter", "gate"),
    ] * 2
    assert [(a.track_id, a.box) for a in alarms] == [(e.track_id, e.box) for e in walked.told]
    assert (alarms[0].camera, alarms[0].label, alarms[0].direction) == ("yard", "person", "right")

    assert Image.open(io.BytesIO(walked.client.picture(alarms[1]))).size == (1280, 480)
    at = f"{walked.url}/events/{alarms[1].id}"
    clean = tuple(HTTP.get(f"{at}/frames/{sensor}").content for sensor in ("rgb", "ir"))
    assert clean in map(frames_at, range(6))
    boxes = [hit["box"] for hit in HTTP.get(f"{at}/result").json()["detections"]]
    assert list(alarms[1].box) in boxes
    assert_problem(HTTP.get(f"{walked.url}/events/1/picture"), 404, "^id")


def test_filters_and_pages(walked):
    first, second, third, _ = walked.alarms
    history = walked.client.history
    assert list(history(camera="yard", type="enter")) == [second]
    assert list(history(zone="fence", label=["person", "car"])) == [third, first]
    assert list(history(since=third.time, zone="fence")) == [third]
    assert list(history(until=third.time, zone="fence")) == [first]
    assert not list(history(label="car"))
    page = HTTP.get(f"{walked.url}/events?zone=fence&limit=1").json()
    rest = HTTP.get(f"{walked.url}/events?zone=fence&limit=1&before={page['next']}").json()
    assert [each["id"] for each in page["events"] + rest["events"]] == [third.id, first.id]
    assert rest["next"] is None
    for query in ("since=soon", "type=entry", "limit=1001", "rule=gate", "until=" + "9" * 400):
        assert_problem(HTTP.get(f"{walked.url}/events?{query}"), 422, f"^{query[:4]}")


def test_in_csv_a_name_stays_text(walked):
    text = HTTP.get(f"{walked.url}/events?format=csv&type=enter").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["camera"] for row in rows] == [f"'{FORMULA}", "yard"]
    assert float(rows[1]["x2"]) == walked.alarms[1].box[2]


def test_webhooks_are_signed_in_order_and_a_hung_one_delays_no_other(walked):
    until(lambda: len(walked.signed.taken) >= 4 and walked.picky.taken, 10)
    verified = [Webhook(SECRET).verify(*request) for request in walked.signed.requests[:4]]
    assert [each["id"] for each in verified] == [alarm.id for alarm in walked.alarms]
    assert verified[0] == HTTP.get(f"{walked.url}/events?zone=fence").json()["events"][1]
    assert walked.picky.taken == [verified[1]]
    told = [HTTP.get(f"{walked.url}/{path}").text for path in ("cameras", "metrics")]
    stored = b"".join(path.read_bytes() for path in (walked.folder / "history").iterdir())
    assert "t0ken" not in "".join([*told, walked.log()]) and b"t0ken" not in stored


def test_the_stream_resumes_after_an_id(walked):
    first, *others = walked.alarms
    assert list(islice(walked.client.alarms(after=first.id), 3)) == others

    async def resume():
        async with AsyncClient(walked.url) as client:
            alarm = await anext(client.alarms(after=first.id, type="cross"))
            stored = [each async for each in client.history(zone="fence")]
            return alarm, stored, await client.picture(alarm.id)

    picture = walked.client.picture(others[1])
    assert asyncio.run(resume()) == (others[1], [others[1], first], picture)


def test_the_command_line_lists_and_fetches_pictures(walked, tmp_path):
    arguments = "events", "--url", walked.url, "--camera", "yard", "--zone", "fence"
    crossing = walked.alarms[0]
    said = icfusion(*arguments, "--pictures", tmp_path).stdout
    assert said.startswith(str(crossing.id)) and "cross   fence person right" in said
    assert (tmp_path / f"{crossing.id}.jpg").read_bytes() == walked.client.picture(crossing)


def test_a_camera_that_falls_silent_is_down_and_its_people_leave(walked):
    down, leave = islice(walked.client.alarms(after=walked.alarms[1].id, camera="yard"), 2)
    assert (down.type, down.sensor, leave.type, leave.reason) == ("down", None, "leave", "offline")
    assert leave.track_id == walked.alarms[1].track_id

    dark, seconds = np.full((480, 640), 29_000, np.uint16), count(1_900_000_000, 3)
    arguments = "--url", walked.url, "--follow", "--json", "--type", "covered", "--limit", 1
    with running([*ICFUSION, "events", *arguments]) as following:

        def cover_and_uncover():
            for step in range(4):
                rgb, ir = frames_at(step)
                time = next(seconds)
                walked.client.detect(rgb, ir if step < 2 else dark, camera="yard", captured_at=time)
            return following.poll() is not None

        until(cover_and_uncover)
        covered = json.loads(following.log())
    assert covered["sensor"] == "ir" and walked.client.picture(covered["id"])
    assert next(walked.client.alarms(after=leave.id, camera="yard")).type == "up"


def test_alarms_and_webhooks_outlast_kill_9_and_sigterm_gives_each_its_leave(tmp_path):
    with receiver() as hook:
        hook.status = 503
        text = f'[history]\n[[webhooks]]\nurl = "{hook.url}"\n[cameras.yard]{RULES}'
        with site(tmp_path, text) as server:
            walk_into_the_gate(Client(server.url))
            until(lambda: metric(server, "icfusion_webhook_failures_total") >= 1)
            assert "503" in HTTP.get(f"{server.url}/cameras").json()["webhooks"][0]["error"]
            server.kill()
        hook.status = 204
        with site(tmp_path) as server, Client(server.url) as client:
            until(lambda: len(hook.taken) == 3, 10)
            assert [alarm.id for alarm in client.history()][::-1] == [e["id"] for e in hook.taken]
            assert client.picture(hook.taken[1]["id"])
            stream = client.alarms(after=hook.taken[1]["id"], type="leave")
            assert next(stream).reason == "stopped"
            walk_into_the_gate(client)
            server.terminate()
            assert next(stream).reason == "stopped" and server.wait(30) == 0
        assert [each["type"] for each in hook.taken] == ["cross", "enter", "leave"] * 2
        with site(tmp_path) as server:
            assert len(list(Client(server.url).history())) == 6
        assert len(hook.taken) == 6


def test_a_locked_history_stops_nothing_says_so_and_catches_up(tmp_path):
    with site(tmp_path, f"[history]\n[cameras.yard]{RULES}") as server:
        client = Client(server.url)
        with closing(sqlite3.connect(tmp_path / "history/history.sqlite")) as intruder:
            intruder.execute("BEGIN IMMEDIATE")
            assert len(walk_into_the_gate(client)) == 2
            state = HTTP.get(f"{server.url}/cameras").json()["history"]
            assert state == {"error": "database is locked", "waiting": 2, "lost": 0}
            assert metric(server, "icfusion_history_ok") == 0 and "is locked" in server.log()
            assert next(client.alarms(after=0)).type == "cross"
        until(lambda: metric(server, "icfusion_history_ok") == 1)
        assert all(map(client.picture, client.history(zone="fence")))
        assert next(client.history(type="enter")).zone == "gate"


def test_with_no_history_nothing_is_stored(server):
    with pytest.raises(RequestError, match=r"404.*\[history\]"):
        next(Client(server.url).history())
