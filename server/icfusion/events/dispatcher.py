"""From the cameras to the sinks, in order. An alarm is stored before anyone is told of it."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol

from icfusion._tasks import start_task
from icfusion.alarms import Alarm, Evidence, HealthEvent
from icfusion.cameras.registry import Ticket
from icfusion.events.history import History
from icfusion.findings import Outcome
from icfusion.results import RuleEventType, ZoneEvent

_EVIDENCE_PATIENCE_S = 2.0  # the worker that has the frames may have died

LastPairOf = Callable[[str], Awaitable[Evidence | None] | None]
"""What a camera saw last, if that is known. It shows the alarms that no pair raised."""


class ResultSink(Protocol):
    """No call of a sink may wait."""

    def wants(self, camera: str) -> bool: ...

    def publish(self, camera: str, text: str) -> None:
        """`text` is the result as JSON."""


class AlarmSink(Protocol):
    @property
    def wants_pictures(self) -> bool: ...

    def alert(self, alarms: Sequence[Alarm], picture: bytes | None) -> None:
        """They are of one camera and one moment."""


class _Waiting(NamedTuple):
    evidence: asyncio.Future[Evidence | None]
    telling: asyncio.Task[None]


class Dispatcher:
    def __init__(self, last_pair_of: LastPairOf) -> None:
        self._last_pair_of = last_pair_of
        self.result_sinks: list[ResultSink] = []
        self.alarm_sinks: list[AlarmSink] = []
        self.history: History | None = None
        self.last_id = _milliseconds()
        self.order = asyncio.Lock()
        """Whoever holds it knows that all earlier alarms have been told."""
        self._tickets = itertools.count(1)
        self._waiting: dict[Ticket, _Waiting] = {}
        self._held: Counter[str] = Counter()
        """How many results of each camera wait behind an alarm."""

    def publish(self, camera: str, outcome: Outcome, *, has_pair: bool) -> Ticket | None:
        events = outcome.tracking.zone_events if outcome.tracking else []
        if events or self._held[camera]:
            return self._enqueue(camera, events, outcome, has_pair)
        self._publish_result(camera, outcome)
        return None

    def report(
        self, camera: str, events: Sequence[HealthEvent], *, has_pair: bool
    ) -> Ticket | None:
        return self._enqueue(camera, events, None, has_pair)

    def end(self, begun: Alarm) -> None:
        """For an `enter` or a `hot` that a killed server left."""
        kind: RuleEventType = "leave" if begun.type == "enter" else "cool"
        same = begun.model_dump(include={"zone", "track_id", "label"})
        ended = ZoneEvent(type=kind, reason="stopped", **same)
        start_task(self._tell(begun.camera, [ended], None, None))

    async def attach(self, ticket: Ticket, evidence: Evidence | None) -> None:
        """Returns when the ticket's alarms are stored."""
        if waiting := self._waiting.get(ticket):
            if not waiting.evidence.done():
                waiting.evidence.set_result(evidence)
            await asyncio.shield(waiting.telling)

    def _enqueue(
        self,
        camera: str,
        events: Sequence[ZoneEvent | HealthEvent],
        outcome: Outcome | None,
        has_pair: bool,
    ) -> Ticket | None:
        wanted = events and (self.history or any(sink.wants_pictures for sink in self.alarm_sinks))
        if not (wanted and has_pair):
            last_pair = self._last_pair_of(camera) if wanted else None
            start_task(self._tell(camera, events, outcome, last_pair))
            return None
        evidence, ticket = asyncio.get_running_loop().create_future(), next(self._tickets)
        telling = start_task(self._tell(camera, events, outcome, evidence))
        self._waiting[ticket] = _Waiting(evidence, telling)
        telling.add_done_callback(lambda _: self._waiting.pop(ticket))
        return ticket

    async def _tell(
        self,
        camera: str,
        events: Sequence[ZoneEvent | HealthEvent],
        outcome: Outcome | None,
        promised: Awaitable[Evidence | None] | None,
    ) -> None:
        raised, evidence = time.time(), None
        self._held[camera] += 1
        try:
            async with self.order:
                if promised:
                    with suppress(TimeoutError):
                        left = raised + _EVIDENCE_PATIENCE_S - time.time()
                        evidence = await asyncio.wait_for(promised, left)
                facts: dict[str, Any] = {
                    "camera": camera,
                    "time": datetime.fromtimestamp(round(raised, 3), UTC),
                    "captured_at": outcome and outcome.findings.echoed.get("captured_at"),
                    "picture": bool(evidence and self.history),
                }
                if events:
                    alarms = [Alarm(id=self._next_id(), **facts, **dict(e)) for e in events]
                    await self._raise(alarms, evidence)
                if outcome:
                    self._publish_result(camera, outcome)
        finally:
            self._held[camera] -= 1

    async def _raise(self, alarms: list[Alarm], evidence: Evidence | None) -> None:
        if self.history:
            await self.history.add(alarms, evidence)
        for sink in self.alarm_sinks:
            sink.alert(alarms, evidence.picture if evidence else None)

    def _next_id(self) -> int:
        """From the clock, so that none comes twice even when nothing is stored."""
        stored = self.history.last_id if self.history else 0
        self.last_id = max(self.last_id + 1, stored + 1, _milliseconds())
        return self.last_id

    def _publish_result(self, camera: str, outcome: Outcome) -> None:
        if sinks := [sink for sink in self.result_sinks if sink.wants(camera)]:
            text = outcome.event().model_dump_json()
            for sink in sinks:
                sink.publish(camera, text)


def _milliseconds() -> int:
    return time.time_ns() // 1_000_000
