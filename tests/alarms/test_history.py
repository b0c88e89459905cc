"""The history's file: searches, pruning, its format, and disks that fail."""

import asyncio
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from icfusion.alarms import Alarm, Evidence, HealthEvent, Search
from icfusion.cameras.file import CamerasFile, HistorySettings
from icfusion.errors import BusyError
from icfusion.events import database
from icfusion.events.database import Entry, Writer
from icfusion.events.history import History
from icfusion.events.outlets import Outlets

PICTURE = Evidence(bytes(100_000), None, None, None)


def alarm(number, seconds=None, camera="a", type="cross", **more):
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return Alarm(id=number, time=moment, camera=camera, type=type, **more)


def ids_in(folder, **asked):
    return [each.id for each in database.search(folder, Search(limit=1000, **asked)).events]


names = st.sampled_from(["a", "b", "'%"])


@given(
    st.lists(st.tuples(st.integers(0, 5), names, st.none() | names), max_size=25),
    st.lists(names, max_size=2),
    st.lists(names, max_size=2),
    st.integers(0, 3),
)
def test_pages_give_each_match_once_even_if_the_clock_stepped(
    tmp_path_factory, rows, cameras, zones, since
):
    folder = tmp_path_factory.mktemp("search")
    alarms = [alarm(n, at, camera, zone=zone) for n, (at, camera, zone) in enumerate(rows, 1)]
    with closing(Writer(folder)) as writer:
        writer.add([Entry(alarms, None)], len(alarms), {})
        asked, found = Search(camera=cameras, zone=zones, since=str(since), limit=3), []
        while asked:
            found += (page := database.search(folder, asked)).events
            asked = page.next and asked.model_copy(update={"before": page.next})
    expected = [
        each
        for each in alarms
        if each.camera in (cameras or [each.camera]) and each.zone in (zones or [each.zone])
        and each.time.timestamp() >= since
    ]  # fmt: skip
    assert found == sorted(expected, key=lambda each: (each.time, each.id), reverse=True)


def test_pruning_by_age_and_by_size_frees_the_disk_and_forgets_no_id(tmp_path):
    with closing(Writer(tmp_path)) as writer:
        entries = [Entry([alarm(2 * n, n), alarm(2 * n + 1, n + 0.5)], PICTURE) for n in range(50)]
        writer.add(entries, 99, {})
        while writer.prune(before=10.2, most_bytes=10**9):
            pass
        assert ids_in(tmp_path)[-1] == 21 and database.evidence_of(tmp_path, 21, "picture")
        while writer.prune(before=0, most_bytes=10**6):
            pass
        assert ids_in(tmp_path) == list(range(99, 81, -1))
        assert (tmp_path / database.FILE_NAME).stat().st_size <= 10**6
        while writer.prune(before=100, most_bytes=10**6):
            pass
        assert not ids_in(tmp_path) and writer.leftovers().last_id == 99


def test_a_file_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / database.FILE_NAME)) as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text())
    with closing(Writer(tmp_path)) as writer:
        left = writer.leftovers()
        assert (left.last_id, left.delivered, left.unended[0].zone) == (2, {"hook": 1}, "gate")
        assert ids_in(tmp_path, camera="yard") == [2, 1]
        assert database.evidence_of(tmp_path, 2, "ir") == b"thermal"


def with_history(folder, steps):
    async def run():
        history = History(HistorySettings(), folder, {})
        await history.start()
        try:
            await steps(history)
        finally:
            await history.close()

    asyncio.run(run())


def test_a_newer_format_is_named_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / database.FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 2")
    before = (tmp_path / database.FILE_NAME).read_bytes()

    async def steps(history):
        await history.add([alarm(1)], None)
        with pytest.raises(BusyError, match="format 2"):
            await history.search(Search())

    with_history(tmp_path, steps)
    assert (tmp_path / database.FILE_NAME).read_bytes() == before


def test_a_stream_that_resumes_gets_new_alarms_though_the_history_is_damaged(tmp_path):
    (tmp_path / database.FILE_NAME).write_bytes(b"damaged" * 1000)

    async def run():
        outlets = Outlets(tmp_path, lambda _: None)
        await outlets.use(outlets.plan(CamerasFile(history={"folder": "."})))
        outlets.dispatcher.report("yard", [HealthEvent(type="down")], has_pair=False)
        try:
            return outlets.report().history.error, await outlets.alarms_after(1)
        finally:
            await outlets.close()

    error, [told] = asyncio.run(run())
    assert (error, told.type) == ("file is not a database", "down")


def test_two_servers_do_not_share_a_folder(tmp_path):
    async def steps(first):
        second = History(HistorySettings(), tmp_path, {})
        await second.start()
        assert (first.report().error, second.report().error) == (None, "another server uses it")
        await second.close()

    with_history(tmp_path, steps)


def test_on_a_full_disk_alarms_wait_until_there_is_room(tmp_path):
    async def steps(history):
        def leave_room(pages):  # SQLite then fails as it does on a full disk
            history._writer._db.execute(f"PRAGMA max_page_count = {pages}")

        await history._on_thread(leave_room, 20)
        for number in (1, 2):
            await history.add([alarm(number)], PICTURE)
        assert "full" in history.report().error and history.report().waiting == 2
        await history._on_thread(leave_room, 1000)
        async with asyncio.timeout(20):
            while history.report().error:
                await asyncio.sleep(0.05)
        assert ids_in(tmp_path) == [2, 1] and await history.evidence(2, "picture")

    with_history(tmp_path, steps)
