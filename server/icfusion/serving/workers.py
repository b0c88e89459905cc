"""Starting the worker processes, and replacing those that die."""

import asyncio
import logging
import mmap
import os
import socket
import subprocess
import sys
from contextlib import suppress

from icfusion._cores import usable_cores
from icfusion.errors import ConfigError, IcfusionError
from icfusion.runtime.loading import wants_gpu
from icfusion.serving.core import Snapshot
from icfusion.serving.link import Link
from icfusion.serving.service import Service
from icfusion.serving.settings import Settings
from icfusion.serving.shared_views import ARENA_BYTES, ViewReceiver, shared_file

log = logging.getLogger(__name__)

_CPU_CORES_A_WORKER = 16  # the engine on so many keeps about one decoding process busy
_MOST_BY_DEFAULT = 32
_RESTART_PAUSE_S = 0.2
_TALLY_PATIENCE_S = 1.0


def worker_count(settings: Settings) -> int:
    """One means that the main process takes the connections itself."""
    if settings.workers or sys.platform != "linux":
        return settings.workers or 1
    cores = usable_cores()
    # Beside a GPU, decoding is the work. One core is left for the main process.
    count = (
        cores - 1 if wants_gpu(settings.backend, settings.device) else cores // _CPU_CORES_A_WORKER
    )
    return min(max(count, 1), _MOST_BY_DEFAULT)


class Workers:
    """Each runs `python -m MODULE`, and is given the listener, a link and the shared memory."""

    def __init__(
        self, service: Service, count: int, module: str, listener: socket.socket, ledger_file: int
    ) -> None:
        self._service, self._module = service, module
        self._started = {number: asyncio.Event() for number in range(1, count + 1)}
        self._listener, self._ledger_file = listener, ledger_file
        self._links: dict[int, Link] = {}
        self._draining = False

    async def serve(self) -> None:
        """Until all have drained."""
        await asyncio.gather(*map(self._keep_running, self._started))

    async def in_step(self) -> None:
        """Until each has started, and has heard all that it was told."""
        for started in self._started.values():
            await started.wait()
        await self.collect_tallies()

    def drain(self) -> None:
        self._draining = True
        self._listener.close()
        for link in self._links.values():
            link.notify("worker", "drain")

    def tell(self, snapshot: Snapshot) -> None:
        for link in self._links.values():
            link.notify("worker", "update", snapshot)

    async def collect_tallies(self) -> None:
        asking = (link.call("worker", "send_tally") for link in self._links.values())
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*asking, return_exceptions=True), _TALLY_PATIENCE_S
            )

    async def _keep_running(self, number: int) -> None:
        while not self._draining:
            process, connection, arena = self._spawn(number)
            try:
                await self._attend(number, connection, arena)
            except (IcfusionError, RuntimeError) as error:
                if not self._started[number].is_set():
                    raise ConfigError(f"a worker process cannot start: {error}") from error
                log.error("A worker process cannot start: %s", error)
            finally:
                self._links.pop(number, None)
                process.kill()
            status = await asyncio.to_thread(process.wait)
            self._service.core.ledger.clear(number)
            if not self._draining:
                log.warning("A worker process ended with status %d, and is replaced", status)
                self._service.core.tally.count("worker_restarts")
                await asyncio.sleep(_RESTART_PAUSE_S)

    async def _attend(self, number: int, connection: socket.socket, arena: mmap.mmap) -> None:
        """Until that worker ends."""
        service, core = self._service, self._service.core
        link = Link(
            {
                "views": ViewReceiver(core.engines, arena),
                "cameras": core.cameras,
                "tally": core.tally,
                "site": service.site,
                "outlets": service.site.outlets,
                "reviews": service.site.reviews,
                "service": service,
            }
        )
        await link.connect(connection)
        self._links[number] = link
        await link.call("worker", "start", service.settings, core.snapshot)
        self._started[number].set()
        if self._draining:
            link.notify("worker", "drain")
        await link.closed.wait()

    def _spawn(self, number: int) -> tuple[subprocess.Popen[bytes], socket.socket, mmap.mmap]:
        ours, theirs = socket.socketpair()
        with theirs, os.fdopen(shared_file(ARENA_BYTES), "r+b") as arena:
            files = theirs.fileno(), self._listener.fileno(), self._ledger_file, arena.fileno()
            # -P: a module in the operator's folder must not stand in for one of ours.
            command = [sys.executable, "-P", "-m", self._module, *map(str, (number, *files))]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=files)
            return process, ours, mmap.mmap(arena.fileno(), 0)
