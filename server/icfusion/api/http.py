"""Uvicorn, as each process that takes connections runs it."""

import asyncio
import math
import socket
import ssl
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

import uvicorn

from icfusion.api.app import create_app
from icfusion.api.connections import BoundedHeaders
from icfusion.api.front import Front
from icfusion.errors import ConfigError
from icfusion.serving.settings import Settings

_BACKLOG = 2048


class HttpServer(uvicorn.Server):
    def __init__(self, front: Front) -> None:
        settings = front.settings
        config = uvicorn.Config(
            create_app(front),
            http=BoundedHeaders,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=math.ceil(settings.deadline) + 1,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
        )
        try:
            config.load()
        except (ssl.SSLError, OSError) as error:
            raise ConfigError(
                f"--tls-cert and --tls-key must be a PEM certificate and its key: {error.strerror}"
            ) from error
        super().__init__(config)

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # the main process takes them, and calls `drain`

    async def adopt(self, connection: socket.socket) -> None:
        """Serve a connection that was accepted elsewhere."""
        protocol = partial(BoundedHeaders, self.config, self.server_state, {})
        loop = asyncio.get_running_loop()
        with suppress(OSError):  # a failed handshake
            await loop.connect_accepted_socket(protocol, connection, ssl=self.config.ssl)

    def drain(self) -> None:
        self.should_exit = True


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    address = settings.host, settings.port
    try:
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except OSError as error:
        raise ConfigError("cannot listen on {}:{}: {}".format(*address, error.strerror)) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
