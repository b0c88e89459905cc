"""From a camera's events to the sinks, with no server around them."""

import asyncio
import time
from itertools import pairwise
from types import SimpleNamespace

from icfusion.alarms import HealthEvent
from icfusion.cameras.file import CamerasFile
from icfusion.events import alarm_log, database, webhook
from icfusion.events.outlets import Outlets
from icfusion.findings import Outcome, Tracking
from icfusion.results import ZoneEvent
from tests.alarms.site import receiver
from tests.alarms.test_history import PICTURE, alarm, eventually, ids_in
from tests.rules.stage import findings

HISTORY = {"folder": "."}


def with_outlets(folder, steps, **file):
    async def run():
        outlets = Outlets(folder, lambda _: None)
        await outlets.use(outlets.plan(CamerasFile(**file)))
        try:
            await steps(outlets)
        finally:
            await outlets.close()

    asyncio.run(run())


def go_down(outlets, cameras=("yard",)):
    for camera in cameras:
        outlets.dispatcher.report(camera, [HealthEvent(type="down")], has_pair=False)


def test_an_alarm_is_on_the_disk_before_anyone_is_told(tmp_path):
    stored = []

    def alert(alarms, _picture):
        stored.append(alarms[0].id in ids_in(tmp_path))

    async def steps(outlets):
        outlets.dispatcher.alarm_sinks.append(SimpleNamespace(alert=alert))
        go_down(outlets)
        await eventually(lambda: stored)

    with_outlets(tmp_path, steps, history=HISTORY)
    assert stored == [True]


def test_ids_go_on_rising_after_the_clock_has_gone_back(tmp_path):
    tomorrow = round(1000 * (time.time() + 86_400))
    writer = database.Writer(tmp_path)
    writer.add([database.Entry([alarm(tomorrow)], None)], tomorrow, {})
    writer.close()

    async def steps(outlets):
        await eventually(lambda: not outlets.report().history.error)
        go_down(outlets)
        assert [each.id for each in await outlets.alarms_after(tomorrow)] == [tomorrow + 1]

    with_outlets(tmp_path, steps, history=HISTORY)


def test_a_result_does_not_overtake_one_that_waits_for_its_picture(tmp_path):
    enter = ZoneEvent(type="enter", zone="gate", track_id=1, label="person")
    first, second = (Outcome(findings([]), Tracking({}, each, {}, {})) for each in ([enter], []))

    async def steps(outlets):
        outlets.feeds.join("yard", "reader")
        ticket = outlets.dispatcher.publish("yard", first, has_pair=True)
        outlets.dispatcher.publish("yard", second, has_pair=True)
        await outlets.dispatcher.attach(ticket, PICTURE)
        await outlets.end_streams()
        assert ["gate" in text for text in await outlets.feeds.read("yard", "reader")] == [
            True,
            False,
        ]

    with_outlets(tmp_path, steps, history=HISTORY)


def test_a_reader_gets_from_the_history_what_memory_has_forgotten(tmp_path, monkeypatch):
    monkeypatch.setattr(alarm_log, "KEPT_IN_MEMORY", 2)

    async def steps(outlets):
        start = await outlets.last_id()
        go_down(outlets, "abcde")
        await eventually(lambda: len(ids_in(tmp_path)) == 5)
        assert [each.camera for each in await outlets.alarms_after(start)] == list("abcde")

    with_outlets(tmp_path, steps, history=HISTORY)


def test_a_stream_that_resumes_gets_new_alarms_though_the_history_is_damaged(tmp_path):
    (tmp_path / database.FILE_NAME).write_bytes(b"damaged" * 1000)

    async def steps(outlets):
        go_down(outlets)
        assert [each.type for each in await outlets.alarms_after(1)] == ["down"]
        assert outlets.report().history.error == "file is not a database"

    with_outlets(tmp_path, steps, history=HISTORY)


def test_a_webhook_is_tried_ever_less_often_until_it_takes_all_in_order(tmp_path, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)
        hook.status = (302, 404, 500)[len(waits) % 3] if len(waits) < 10 else 204

    async def steps(outlets):
        go_down(outlets, "abc")
        await eventually(lambda: outlets.report().webhooks[0].delivered == 3)

    monkeypatch.setattr(webhook, "asyncio", SimpleNamespace(sleep=sleep, timeout=asyncio.timeout))
    with receiver() as hook:
        hook.status = 503
        with_outlets(tmp_path, steps, webhooks=[{"url": hook.url}])
    assert [each["camera"] for each in hook.taken] == list("abc") and len(waits) == 10
    assert all(1.5 * shorter < longer for shorter, longer in pairwise(waits[:7]))
    assert waits[0] <= 0.5 and 45 < waits[-1] <= 60
