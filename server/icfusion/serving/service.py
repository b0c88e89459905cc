"""A server's life: it loads the model, swaps in new ones, and watches the engines."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

from prometheus_client import generate_latest

from icfusion._tasks import start_task
from icfusion.cameras.registry import Registry
from icfusion.errors import BackendError, BusyError
from icfusion.runtime.loading import LoadedModel, every_device
from icfusion.serving.batcher import Batcher
from icfusion.serving.core import Core, Snapshot
from icfusion.serving.file_watch import FileWatch
from icfusion.serving.ledger import Account, Ledger
from icfusion.serving.metrics import Metrics
from icfusion.serving.model_info import ModelInfo
from icfusion.serving.settings import Settings
from icfusion.serving.site import Site
from icfusion.serving.tally import Tally

log = logging.getLogger(__name__)

_TICK_S = 0.25

Load = Callable[[str | None], LoadedModel]
"""Loads the model on a device."""


class WorkerPool(Protocol):
    """The worker processes."""

    def tell(self, snapshot: Snapshot) -> None: ...

    async def in_step(self) -> None: ...

    async def collect_tallies(self) -> None: ...


class Service:
    """It is live at once, and ready when `start` has loaded the model.

    On Ray, `site` and `cameras` stand for those of the deployment that owns all cameras.
    """

    def __init__(
        self,
        settings: Settings,
        load: Load,
        site: Site,
        cameras: Registry,
        ledger: Ledger | None = None,
    ) -> None:
        self.settings, self.site, self._load = settings, site, load
        self.workers: WorkerPool | None = None
        self.batcher = Batcher(tally := Tally(), on_failure=self._note_fault)
        self.core = Core(cameras, self.batcher, ledger, tally)
        self._model_file = FileWatch(settings.watched_model)
        self._loader = ThreadPoolExecutor(1, "load")
        self._cameras_version: str | None = None

    async def start(self) -> ModelInfo:
        model = await self._load_model()
        if self.workers:
            await self.workers.in_step()
        return model

    async def supervise(self) -> None:
        """Until it is cancelled. Raises when an engine has stayed broken."""
        broken_s, swap = 0.0, None
        while True:
            await asyncio.sleep(_TICK_S)
            self.batcher.tick(_TICK_S)
            microseconds = round(1e6 * self.batcher.seconds_a_view)
            self.core.ledger.set(Account.ENGINE_MICROSECONDS, microseconds)
            fault = self._note_fault()
            broken_s = broken_s + _TICK_S if fault else 0.0
            if broken_s > self.settings.engine_timeout:
                raise BackendError(f"{fault}, so the server has stopped, to be started afresh")
            if (swap is None or swap.done()) and self._model_file.has_changed():
                swap = start_task(self._swap())
            with suppress(BusyError):  # on Ray, the cameras' owner is being replaced
                await self.refresh_cameras()

    async def refresh_cameras(self) -> None:
        if newer := await self.site.cameras_unless(self._cameras_version):
            self._cameras_version, cameras = newer
            self._publish(self.core.snapshot._replace(cameras=cameras))

    async def metrics(self) -> bytes:
        if self.workers:
            await self.workers.collect_tallies()
        core = self.core
        ready = core.snapshot.model is not None and not core.snapshot.fault
        queue = core.ledger.total(Account.QUEUED_VIEWS)
        return generate_latest(Metrics(ready, queue, core.tally, await self.site.report()))

    async def _load_model(self) -> ModelInfo:
        self._model_file.mark_read()
        replicas = await asyncio.wrap_future(self._loader.submit(self._load_on_each_device))
        await self.site.use_labels(replicas[0].description.labels)
        await self.refresh_cameras()
        self.batcher.serve(replicas)
        model, old = ModelInfo.of(replicas), self.core.snapshot.model
        self._publish(self.core.snapshot._replace(model=model))
        if old:  # pairs that were begun for it may still be on their way
            loop = asyncio.get_running_loop()
            loop.call_later(self.settings.deadline, self.batcher.retire, old.id)
        return model

    def _load_on_each_device(self) -> list[LoadedModel]:
        return [
            self._load(each) for each in every_device(self.settings.backend, self.settings.device)
        ]

    async def _swap(self) -> None:
        try:
            model = await self._load_model()
        except Exception as error:  # nothing that a file does may end a working server
            log.error("The old model goes on serving, since the new one failed: %s", error)
            if old := self.core.snapshot.model:
                noted = old.model_copy(update={"reload_error": str(error)})
                self._publish(self.core.snapshot._replace(model=noted))
        else:
            log.info("Swapped in %s, id %s", model.name, model.id)

    def _note_fault(self) -> str | None:
        fault = self.batcher.fault(self.settings.engine_timeout)
        if fault != self.core.snapshot.fault:
            self._publish(self.core.snapshot._replace(fault=fault))
        return fault

    def _publish(self, snapshot: Snapshot) -> None:
        self.core.snapshot = snapshot
        if self.workers:
            self.workers.tell(snapshot)
