"""The history's file: searches, pruning, its format, and disks that fail."""

import asyncio
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from icfusion.alarms import Alarm, Evidence, Search
from icfusion.cameras.file import HistorySettings
from icfusion.errors import BusyError
from icfusion.events import database
from icfusion.events.database import Entry, Writer
from icfusion.events.history import MOST_WAITING, History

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


def test_since_is_included_and_until_is_not(tmp_path):
    with closing(Writer(tmp_path)) as writer:
        writer.add([Entry([alarm(n, n) for n in range(1, 5)], None)], 4, {})
        assert ids_in(tmp_path, since="2", until="4") == [3, 2]
        assert [each.id for each in database.after(tmp_path, 2, 10)] == [3, 4]


def test_only_what_has_not_ended_is_left_for_the_next_server(tmp_path):
    told = [("enter", 1), ("enter", 2), ("hot", None), ("leave", 1), ("cool", None), ("dwell", 2)]
    alarms = [alarm(n, type=kind, zone="z", track_id=who) for n, (kind, who) in enumerate(told)]
    with closing(Writer(tmp_path)) as writer:
        writer.add([Entry(alarms, None)], 5, {})
        assert writer.leftovers().unended == [alarms[1]]


def test_a_page_may_begin_before_an_id_that_is_not_stored(tmp_path):
    with closing(Writer(tmp_path)) as writer:
        writer.add([Entry([alarm(10, 1), alarm(20, 2), alarm(30, 2)], None)], 30, {})
        pages = [ids_in(tmp_path, before=number) for number in (5, 25, 99)]
    assert pages == [[], [20, 10], [30, 20, 10]]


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


def with_history(folder, steps, delivered=None, **settings):
    async def run():
        history = History(HistorySettings(**settings), folder, delivered or {})
        await history.start()
        try:
            await steps(history)
        finally:
            await history.close()

    asyncio.run(run())


async def eventually(condition):
    async with asyncio.timeout(10):
        while not condition():
            await asyncio.sleep(0.02)


@pytest.mark.parametrize(
    ("settings", "kept"), [({"keep_days": 2.5}, [4, 3]), ({"max_gb": 0.0015}, [4, 3, 2])]
)
def test_the_settings_prune_it_unasked(tmp_path, settings, kept):
    with closing(Writer(tmp_path)) as writer:
        picture, now = PICTURE._replace(picture=bytes(400_000)), time.time()
        writer.add([Entry([alarm(n, now - (5 - n) * 86_400)], picture) for n in range(5)], 4, {})

    async def steps(_):
        await eventually(lambda: len(ids_in(tmp_path)) < 5)
        assert ids_in(tmp_path) == kept

    with_history(tmp_path, steps, **settings)


@pytest.mark.parametrize(
    "delete", [shutil.rmtree, lambda folder: (folder / database.FILE_NAME).unlink()]
)
def test_a_history_that_is_deleted_while_in_use_starts_afresh(tmp_path, delete):
    async def steps(history):
        await history.add([alarm(1)], PICTURE)
        delete(history.folder)
        await history.add([alarm(2)], PICTURE)
        await eventually(lambda: not history.report().error)
        assert ids_in(history.folder) == [2] and await history.evidence(2, "picture")

    with_history(tmp_path / "history", steps)


def test_a_backup_that_is_put_back_while_in_use_has_nothing_told_again(tmp_path):
    (backup := tmp_path / "backup").mkdir()
    with closing(Writer(backup)) as writer:
        writer.add([Entry([alarm(2, type="enter")], None)], 2, {"hook": 1})
    delivered = {"hook": 5}

    async def steps(history):
        await history.add([alarm(5)], None)
        history.folder.rename(tmp_path / "set aside")
        backup.rename(history.folder)
        await history.add([alarm(6)], None)
        await eventually(lambda: ids_in(history.folder) == [6, 2])
        assert (delivered, history.unended) == ({"hook": 5}, [])

    with_history(tmp_path / "history", steps, delivered)


def test_only_its_owner_can_look_into_the_folder(tmp_path):
    with_history(tmp_path / "new", lambda history: eventually(history.folder.exists))
    assert (tmp_path / "new").stat().st_mode & 0o077 == 0


def test_while_it_cannot_be_written_only_so_much_waits_in_memory(tmp_path):
    (folder := tmp_path / "history").write_text("a file is in the way")
    large = PICTURE._replace(picture=bytes(40 << 20))
    alarms = [alarm(number) for number in range(4)]

    async def steps(history):
        for each in alarms:
            each.picture = True
            await history.add([each], large)
        assert [each.picture for each in alarms] == [True, True, False, False]
        for number in range(4, MOST_WAITING + 3):
            await history.add([alarm(number)], None)
        assert (history.report().waiting, history.report().lost) == (MOST_WAITING, 3)

    with_history(folder, steps)


def test_a_webhook_goes_back_only_for_alarms_that_still_wait_for_it(tmp_path):
    with closing(Writer(tmp_path)) as writer:
        writer.add([Entry([alarm(10), alarm(20)], None)], 20, {"late": 10, "done": 20, "old": 20})
    delivered = {"late": 50, "done": 50, "new": 50, "old": 5}  # for `old`, the clock went back

    async def steps(history):
        await eventually(lambda: history.last_id_at_start)
        assert delivered == {"late": 10, "done": 50, "new": 50, "old": 20}

    with_history(tmp_path, steps, delivered)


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
        await eventually(lambda: not history.report().error)
        assert ids_in(tmp_path) == [2, 1] and await history.evidence(2, "picture")

    with_history(tmp_path, steps)
