"""Running the app: it listens first, so that it is live while an engine builds."""

import asyncio
import logging
import math
import signal
import socket
import ssl
import threading

import uvicorn

from icfusion.api.app import create_app
from icfusion.api.connections import BoundedHeaders
from icfusion.api.service import Service
from icfusion.api.settings import Settings
from icfusion.errors import ConfigError

log = logging.getLogger(__name__)


class _DrainingServer(uvicorn.Server):
    service: Service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("Draining")
        await asyncio.gather(asyncio.to_thread(self.service.drain), super().shutdown(sockets))


def run_server(service: Service) -> None:
    """Serve until a signal comes. If the model fails, at the start or for good, raise its error."""
    settings = service.settings
    server = _DrainingServer(_configured(service))
    server.service = service
    failures: list[Exception] = []

    def keep_the_model(url: str) -> None:
        try:
            service.start()
            replicas = service.ready().detector.replicas
            engines = ", ".join(str(replica.choice) for replica in replicas)
            log.info("Ready at %s: %s, %s", url, replicas[0].description.name, engines)
            service.supervise()
        except Exception as error:
            failures.append(error)
            server.should_exit = True

    # uvicorn raises the signal again once it has drained. A drain that worked is a success.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    with _listen(settings) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"http{'s' if settings.tls_cert else ''}://{host}:{listener.getsockname()[1]}"
        log.info("Listening at %s", url)
        threading.Thread(target=keep_the_model, args=[url], name="model", daemon=True).start()
        server.run([listener])
    service.close()
    if failures:
        raise failures[0]


def _configured(service: Service) -> uvicorn.Config:
    settings = service.settings
    config = uvicorn.Config(
        create_app(service),
        http=BoundedHeaders,
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=math.ceil(settings.deadline_s) + 1,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise ConfigError(
            f"--tls-cert and --tls-key must be a PEM certificate and its key: {error.strerror}"
        ) from error
    return config


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        place = f"{settings.host}:{settings.port}"
        raise ConfigError(f"cannot listen on {place}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
