"""The history's SQLite file. Every call may wait for the disk, so each has a thread of its own."""

import json
import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from icfusion.alarms import Alarm, Evidence, Page, Part, Search
from icfusion.errors import ConfigError

FORMAT = 1
FILE_NAME = "history.sqlite"

_LOCK_PATIENCE_S = 0.5
_PRUNED_AT_ONCE = 200
_KEPT_JOURNAL_BYTES = 4_000_000
_ENDS = {"leave": "enter", "cool": "hot"}

# A kind is one combination of the values that a search can ask for. With an index by kind, a
# search reads only rows that match, however rare the combination is.
_SCHEMA = f"""
BEGIN;
CREATE TABLE kinds (
    id INTEGER PRIMARY KEY, camera TEXT, zone TEXT, label TEXT, type TEXT,
    UNIQUE (camera, zone, label, type));
CREATE TABLE events (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, kind INTEGER NOT NULL, evidence INTEGER,
    json TEXT NOT NULL);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_kind ON events (kind, time);
CREATE INDEX events_by_evidence ON events (evidence) WHERE evidence IS NOT NULL;
CREATE TABLE evidence (id INTEGER PRIMARY KEY, picture BLOB, rgb BLOB, ir BLOB, result BLOB);
CREATE TABLE unended (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE progress (name TEXT PRIMARY KEY, last_id INTEGER NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_NEWEST = "newest"
"""In `progress`, beside the webhooks. It outlasts the pruning of every event."""


class Entry(NamedTuple):
    alarms: Sequence[Alarm]
    evidence: Evidence | None


class Leftovers(NamedTuple):
    """What the last server knew."""

    last_id: int
    delivered: dict[str, int]
    unended: list[Alarm]
    """Each `enter` with no `leave`, and each `hot` with no `cool`."""


class Writer:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._db = db = sqlite3.connect(self._path, timeout=_LOCK_PATIENCE_S)
        try:
            self._opened = self._path.stat()
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) == 0:
                db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
                db.executescript(_SCHEMA)
            elif version > FORMAT:
                raise ConfigError(f"it has format {version}, which needs a newer icfusion")
            db.execute("PRAGMA synchronous = FULL")
            db.execute(f"PRAGMA journal_size_limit = {_KEPT_JOURNAL_BYTES}")
        except BaseException:
            db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def is_in_place(self) -> bool:
        """SQLite would go on writing to a file that has been deleted, where nobody can read."""
        try:
            return os.path.samestat(self._opened, self._path.stat())
        except FileNotFoundError:
            return False

    def leftovers(self) -> Leftovers:
        progress = dict(self._db.execute("SELECT name, last_id FROM progress"))
        unended = _alarms(self._db.execute("SELECT json FROM unended"))
        return Leftovers(progress.pop(_NEWEST, 0), progress, unended)

    def add(self, entries: Sequence[Entry], last_id: int, delivered: Mapping[str, int]) -> None:
        with self._db as db:
            for alarms, evidence in entries:
                shown_by = alarms[0].id if evidence else None
                if evidence:
                    db.execute("INSERT INTO evidence VALUES (?, ?, ?, ?, ?)", (shown_by, *evidence))
                for alarm in alarms:
                    self._insert(alarm, shown_by)
            db.execute("DELETE FROM progress")
            progress = {**delivered, _NEWEST: last_id}
            db.executemany("INSERT INTO progress VALUES (?, ?)", progress.items())

    def prune(self, before: float, most_bytes: int) -> bool:
        """Some of the oldest go, if they are too old or too many. True if more may have to."""
        db = self._db
        too_large = self._used_bytes() > most_bytes
        query = "SELECT id, evidence, time FROM events ORDER BY time LIMIT ?"
        oldest = db.execute(query, [_PRUNED_AT_ONCE]).fetchall()
        if not (oldest and (too_large or oldest[0][2] < before)):
            return False
        with db:
            for event, evidence, time in oldest:
                if time >= before and self._used_bytes() <= most_bytes:
                    break
                db.execute("DELETE FROM events WHERE id = ?", [event])
                if not db.execute("SELECT 1 FROM events WHERE evidence = ?", [evidence]).fetchone():
                    db.execute("DELETE FROM evidence WHERE id = ?", [evidence])
        db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint")
        return True

    def _used_bytes(self) -> int:
        query = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        return int(self._db.execute(query).fetchone()[0])

    def _insert(self, alarm: Alarm, evidence: int | None) -> None:
        db, text = self._db, alarm.model_dump_json()
        kind = alarm.camera, alarm.zone or "", alarm.label or "", alarm.type
        db.execute("INSERT OR IGNORE INTO kinds VALUES (NULL, ?, ?, ?, ?)", kind)
        db.execute(
            """INSERT INTO events SELECT ?, ?, id, ?, ? FROM kinds
            WHERE (camera, zone, label, type) = (?, ?, ?, ?)""",
            (alarm.id, alarm.time.timestamp(), evidence, text, *kind),
        )
        key = json.dumps([alarm.camera, alarm.zone, alarm.track_id])
        if alarm.type in _ENDS.values():
            db.execute("REPLACE INTO unended VALUES (?, ?)", (key, text))
        elif alarm.type in _ENDS:
            db.execute("DELETE FROM unended WHERE key = ?", [key])


def search(folder: Path, asked: Search) -> Page:
    conditions: list[str] = []
    values: list[object] = []
    if wanted := asked.wanted():
        of_kinds = " AND ".join(f"{key} IN (SELECT value FROM json_each(?))" for key in wanted)
        conditions.append(f"kind IN (SELECT id FROM kinds WHERE {of_kinds})")
        values += map(json.dumps, wanted.values())
    for condition, time in (("time >= ?", asked.since), ("time < ?", asked.until)):
        if time:
            conditions.append(condition)
            values.append(time.timestamp())
    if asked.before is not None:
        its_time = "SELECT time FROM events WHERE id <= ? ORDER BY id DESC LIMIT 1"
        conditions.append(f"(time, id) < (({its_time}), ?)")
        values += [asked.before] * 2
    # The ids come from the index alone. SQLite would otherwise fetch the rows that it then drops.
    query = f"""SELECT json FROM events WHERE id IN (
        SELECT id FROM events INDEXED BY events_by_{"kind" if wanted else "time"}
        WHERE {" AND ".join(conditions) or "true"} ORDER BY time DESC, id DESC LIMIT ?
    ) ORDER BY time DESC, id DESC"""
    with _reading(folder) as db:
        found = _alarms(db.execute(query, [*values, asked.limit + 1]))
    events = found[: asked.limit]
    return Page(events=events, next=events[-1].id if len(found) > len(events) else None)


def after(folder: Path, last_id: int, limit: int) -> list[Alarm]:
    query = "SELECT json FROM events WHERE id > ? ORDER BY id LIMIT ?"
    with _reading(folder) as db:
        return _alarms(db.execute(query, (last_id, limit)))


def evidence_of(folder: Path, event: int, part: Part) -> bytes | None:
    query = f"SELECT {part} FROM evidence WHERE id = (SELECT evidence FROM events WHERE id = ?)"
    with _reading(folder) as db:
        return next((content for (content,) in db.execute(query, [event])), None)


def _reading(folder: Path) -> closing[sqlite3.Connection]:
    address = f"{(folder / FILE_NAME).absolute().as_uri()}?mode=ro"
    return closing(sqlite3.connect(address, timeout=_LOCK_PATIENCE_S, uri=True))


def _alarms(rows: sqlite3.Cursor) -> list[Alarm]:
    return [Alarm.model_validate_json(text) for (text,) in rows]
