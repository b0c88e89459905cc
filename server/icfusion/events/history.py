"""The history of alarms. When its disk fails, they wait in memory and detection goes on."""

import asyncio
import fcntl
import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from icfusion._tasks import start_task
from icfusion.alarms import Alarm, Evidence, Page, Part, Search
from icfusion.cameras.file import HistorySettings
from icfusion.errors import BusyError, ConfigError
from icfusion.events import database
from icfusion.events.database import Entry, Leftovers, Writer
from icfusion.events.report import HistoryReport

log = logging.getLogger(__name__)

MOST_WAITING = 10_000
_MOST_WAITING_BYTES = 64 << 20
_PATIENCE_S = 1.0  # how long an alarm waits for the disk before it is told anyway
_TICK_S = 1.0
_DAY_S = 86_400
_FAILURES = (sqlite3.Error, OSError, ConfigError)


class History:
    def __init__(self, settings: HistorySettings, folder: Path, delivered: dict[str, int]) -> None:
        """`delivered` is the last id that each webhook has taken. It is stored as it changes."""
        self.settings, self.folder, self._delivered = settings, folder, delivered
        self.last_id = self.last_id_at_start = 0
        self.unended: list[Alarm] = []
        """Those that a killed server left. Whoever ends them clears this."""
        self._error: str | None = None
        self._waiting: list[Entry] = []
        self._lost = 0
        self._stored_delivered: dict[str, int] = {}
        self._writer: Writer | None = None
        self._cleanup = ExitStack()
        self._thread = ThreadPoolExecutor(1, "history")
        self._writing = asyncio.Lock()
        self._was_open = self._closed = False

    async def start(self) -> None:
        await self._flush_in_time()
        start_task(self._maintain())

    async def close(self) -> None:
        self._closed = True
        await self._flush_in_time()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._on_thread(self._cleanup.close), _PATIENCE_S)

    def report(self) -> HistoryReport:
        waiting = sum(len(entry.alarms) for entry in self._waiting) if self._error else 0
        return HistoryReport(error=self._error, waiting=waiting, lost=self._lost)

    async def add(self, alarms: Sequence[Alarm], evidence: Evidence | None) -> None:
        """Returns when they are on the disk, or at once while the disk fails."""
        self.last_id = alarms[-1].id
        if len(self._waiting) >= MOST_WAITING:
            self._lost += len(alarms)
            return
        held = (part for entry in self._waiting for part in entry.evidence or () if part)
        if evidence and sum(map(len, held)) > _MOST_WAITING_BYTES:
            evidence = None
            for alarm in alarms:
                alarm.picture = False
        self._waiting.append(Entry(alarms, evidence))
        if not self._error:
            await self._flush_in_time()

    async def search(self, asked: Search) -> Page:
        return await self._read(database.search, asked)

    async def after(self, last_id: int, limit: int) -> list[Alarm]:
        return await self._read(database.after, last_id, limit)

    async def evidence(self, event: int, part: Part) -> bytes | None:
        return await self._read(database.evidence_of, event, part)

    async def _read[*A, R](self, query: Callable[[Path, *A], R], *arguments: *A) -> R:
        try:
            if self._writer is None:
                raise BusyError(
                    f"the history cannot be read: {self._error or 'it is not open yet'}"
                )
            return await asyncio.to_thread(query, self.folder, *arguments)
        except sqlite3.Error as error:
            raise BusyError(f"the history cannot be read: {error}") from error

    async def _maintain(self) -> None:
        while not self._closed:
            await self._flush()
            # Pruning comes even after a failure, since it may be what makes room.
            if not await self._prune():
                await asyncio.sleep(_TICK_S)

    async def _prune(self) -> bool:
        if self._writer and not self._closed:
            oldest = time.time() - _DAY_S * self.settings.keep_days
            most_bytes = round(self.settings.max_gb * 1e9)
            try:
                return await self._on_thread(self._writer.prune, oldest, most_bytes)
            except _FAILURES as error:
                self._note(error)
        return False

    async def _flush_in_time(self) -> None:
        try:
            await asyncio.wait_for(asyncio.shield(start_task(self._flush())), _PATIENCE_S)
        except TimeoutError:
            self._note(TimeoutError("its disk does not keep up"))

    async def _flush(self) -> None:
        async with self._writing:
            try:
                writer = await self._open_writer()
                entries, delivered = self._waiting.copy(), self._delivered.copy()
                if entries or self._error or delivered != self._stored_delivered:
                    await self._on_thread(writer.add, entries, self.last_id, delivered)
            except _FAILURES as error:
                self._note(error)
            else:
                del self._waiting[: len(entries)]
                self._stored_delivered = delivered
                if not self._waiting:
                    self._note(None)

    async def _open_writer(self) -> Writer:
        if self._writer and not await self._on_thread(self._writer.is_in_place):
            log.warning("The history in %s was deleted or replaced. It is opened anew", self.folder)
            self._writer, self._stored_delivered = None, {}
            await self._on_thread(self._cleanup.close)
        if self._writer is None:
            self._writer, leftovers = await self._on_thread(self._open)
            self.last_id = max(self.last_id, leftovers.last_id)
            if not self._was_open:  # an old backup must not have its alarms told again
                self._take_over(leftovers)
            self._was_open = True
        return self._writer

    def _open(self) -> tuple[Writer, Leftovers]:
        with ExitStack() as cleanup:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds pictures of people
            lock = cleanup.enter_context((self.folder / "lock").open("a"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConfigError("another server uses it") from None
            writer = cleanup.enter_context(closing(Writer(self.folder)))
            leftovers = writer.leftovers()
            self._cleanup = cleanup.pop_all()
        return writer, leftovers

    def _take_over(self, left: Leftovers) -> None:
        self.last_id_at_start, self.unended = left.last_id, left.unended
        for webhook in self._delivered.keys() & left.delivered.keys():
            stored = left.delivered[webhook]
            # Going back repeats what it has taken since, so only for alarms that still wait.
            if stored < left.last_id or stored > self._delivered[webhook]:
                self._delivered[webhook] = stored

    async def _on_thread[*A, R](self, work: Callable[[*A], R], *arguments: *A) -> R:
        return await asyncio.wrap_future(self._thread.submit(work, *arguments))

    def _note(self, error: Exception | None) -> None:
        text = str(getattr(error, "strerror", None) or error) if error else None
        if text and text != self._error:
            log.error("The history in %s cannot store alarms: %s", self.folder, text)
        elif self._error and not text:
            log.info("The history stores alarms again")
        self._error = text
