"""The main process. It listens first, so that it is live while an engine builds."""

import asyncio
import logging
import mmap
import signal
import socket

import uvloop

from icfusion._tasks import start_task
from icfusion.api.front import Front
from icfusion.api.http import HttpServer, listen
from icfusion.serving.ledger import Ledger
from icfusion.serving.service import Load, Service
from icfusion.serving.settings import Settings
from icfusion.serving.shared_views import shared_file
from icfusion.serving.site import Site
from icfusion.serving.startup import start_process
from icfusion.serving.workers import Workers, worker_count

log = logging.getLogger(__name__)


def run_server(settings: Settings, load: Load) -> None:
    """Serve until a signal comes. If the model fails, at the start or for good, raise its error."""
    start_process(settings)
    # Not `uvloop.run`, which would wait at the end for threads that may be hung.
    uvloop.new_event_loop().run_until_complete(_run(settings, load))


async def _run(settings: Settings, load: Load) -> None:
    site, listener, count = Site(settings.cameras), listen(settings), worker_count(settings)
    url = _url(settings, listener)
    await site.start()
    taker: HttpServer | Workers
    if count == 1:
        service = Service(settings, load, site, site.cameras)
        taker = HttpServer(Front(settings, service.core, site, site.outlets, site.reviews, service))
        taking = start_task(taker.serve([listener]))
    else:
        ledger_file = shared_file(Ledger.size_for(count + 1))
        service = Service(settings, load, site, site.cameras, Ledger(mmap.mmap(ledger_file, 0)))
        taker = Workers(service, count, "icfusion.api.worker", listener, ledger_file)
        service.workers, taking = taker, start_task(taker.serve())

    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGINT, stop.set)
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    loop.add_signal_handler(signal.SIGHUP, lambda: start_task(site.reload()))
    log.info("Listening at %s", url)
    serving, stopping = start_task(_serve(service, url)), start_task(stop.wait())
    await asyncio.wait((serving, taking, stopping), return_when=asyncio.FIRST_COMPLETED)

    log.info("Draining")
    serving.cancel()
    taker.drain()
    await site.stop()
    await taking
    await site.close()
    if not serving.cancelled():
        await serving


async def _serve(service: Service, url: str) -> None:
    model = await service.start()
    start_task(service.site.run(service.core))
    log.info("Ready at %s: %s, %s", url, model.name, ", ".join(model.workers))
    await service.supervise()


def _url(settings: Settings, listener: socket.socket) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return f"http{'s' if settings.tls_cert else ''}://{host}:{listener.getsockname()[1]}"
