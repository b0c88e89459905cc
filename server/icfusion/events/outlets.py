"""All the sinks that a cameras file asks for, and their lives."""

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from icfusion._extras import needing
from icfusion._tasks import start_task
from icfusion.alarms import Alarm, Page, Part, Search
from icfusion.cameras.file import CamerasFile, HistorySettings
from icfusion.cameras.report import CameraReport
from icfusion.errors import BusyError, NotFoundError
from icfusion.events.alarm_log import AlarmLog
from icfusion.events.dispatcher import Dispatcher, LastPairOf
from icfusion.events.feed import WAIT_S, Feeds
from icfusion.events.history import History
from icfusion.events.report import OutletsReport
from icfusion.events.webhook import Webhook

if TYPE_CHECKING:  # it needs the `video` extra
    from icfusion.events.mqtt import Publisher

_LAST_DELIVERIES_S = 2.0  # how long a server that stops waits for its webhooks
_LOOK_AGAIN_S = 0.02


class Plan(NamedTuple):
    """What a file asks for. Nothing of it that is new has started."""

    history: HistorySettings | None
    webhooks: list[Webhook]
    broker: Publisher | None


class Outlets:
    """Its `async` methods take and give plain data, so that other processes can call them."""

    def __init__(self, folder: Path, last_pair_of: LastPairOf) -> None:
        self.dispatcher, self.feeds, self._folder = Dispatcher(last_pair_of), Feeds(), folder
        self._log = AlarmLog(self.dispatcher.last_id)
        self._webhooks: dict[Webhook, asyncio.Task[None]] = {}
        self._delivered: dict[str, int] = {}
        """The id of the last alarm that each webhook is done with, by its key."""
        self._broker: Publisher | None = None
        self._ended = False

    def plan(self, file: CamerasFile) -> Plan:
        """All that can fail comes here, so that a wrong file changes nothing."""
        webhooks = [
            next((old for old in self._webhooks if old.settings == each), None)
            or Webhook(each, self._folder, number)
            for number, each in enumerate(file.webhooks)
        ]
        broker = self._broker if self._broker and self._broker.settings == file.mqtt else None
        if file.mqtt and not broker:
            with needing("video"):
                from icfusion.events.mqtt import Publisher
            broker = Publisher(file.mqtt, self._folder)
        return Plan(file.history, webhooks, broker)

    async def use(self, plan: Plan) -> None:
        async with self.dispatcher.order:
            for old in self._webhooks.keys() - plan.webhooks:
                self._webhooks.pop(old).cancel()
            keys = [webhook.key for webhook in plan.webhooks]
            last_ids = {key: self._delivered.get(key, self._log.last_id) for key in keys}
            self._delivered.clear()  # in place, since the history and the webhooks share it
            self._delivered |= last_ids
            await self._use_history(plan.history)
            for new in (each for each in plan.webhooks if each not in self._webhooks):
                self._webhooks[new] = start_task(new.run(self._log, self._delivered))
            await self._use_broker(plan.broker)

    def tick(self, cameras: Callable[[], Sequence[CameraReport]]) -> None:
        if self._broker:
            self._broker.publish_states(cameras())
        if history := self.dispatcher.history:
            while history.unended:
                self.dispatcher.end(history.unended.pop())

    async def end_streams(self) -> None:
        async with self.dispatcher.order:
            self._ended = True
            self.feeds.end()
            self._log.wake()

    async def close(self) -> None:
        async with self.dispatcher.order:
            give_up = time.monotonic() + _LAST_DELIVERIES_S
            while time.monotonic() < give_up and any(map(self._is_delivering, self._webhooks)):
                await asyncio.sleep(_LOOK_AGAIN_S)
            for task in self._webhooks.values():
                task.cancel()
            await self._use_history(None)
            await self._use_broker(None)

    def report(self) -> OutletsReport:
        history, broker = self.dispatcher.history, self._broker
        return OutletsReport(
            history=history.report() if history else None,
            webhooks=[webhook.report for webhook in self._webhooks],
            mqtt=broker.report() if broker else None,
        )

    async def search(self, asked: Search) -> Page:
        return await self._history().search(asked)

    async def evidence(self, event: int, part: Part) -> bytes:
        if (content := await self._history().evidence(event, part)) is None:
            raise NotFoundError("id", f"the history has no {part} of such an event")
        return content

    async def last_id(self) -> int:
        history = self.dispatcher.history
        return max(self._log.last_id, history.last_id_at_start if history else 0)

    async def alarms_after(self, last_id: int) -> list[Alarm] | None:
        """It waits a while for one. None once the server is stopping and all are read."""
        wait_s = 0 if self._ended else WAIT_S
        try:
            alarms = await self._log.after(last_id, wait_s)
        except BusyError:  # a history that cannot be read must not keep new alarms from anyone
            alarms = await self._log.recent_after(last_id, wait_s)
        return None if self._ended and not alarms else alarms

    def _history(self) -> History:
        if self.dispatcher.history is None:
            raise NotFoundError("history", "nothing is stored. Add [history] to the cameras file")
        return self.dispatcher.history

    def _is_delivering(self, webhook: Webhook) -> bool:
        return self._delivered[webhook.key] < self._log.last_id and not webhook.report.error

    async def _use_history(self, settings: HistorySettings | None) -> None:
        history = self.dispatcher.history
        if history and settings and history.settings.folder == settings.folder:
            history.settings = settings
            return
        if history:
            await history.close()
        history = None
        if settings:
            history = History(settings, self._folder / settings.folder, self._delivered)
            await history.start()
        self.dispatcher.history = self._log.history = history

    async def _use_broker(self, broker: Publisher | None) -> None:
        if broker is not self._broker:
            if old := self._broker:
                self._broker = None
                await asyncio.to_thread(old.stop)
            if broker:
                broker.start()
        self._broker, brokers = broker, [broker] if broker else []
        self.dispatcher.result_sinks = [self.feeds, *brokers]
        self.dispatcher.alarm_sinks = [self._log, *brokers]
