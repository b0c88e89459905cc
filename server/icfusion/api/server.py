"""Running the app: it listens first, so that it is live while an engine builds."""

import logging
import socket
import threading
from collections.abc import Callable

import uvicorn

from icfusion.api.app import Service, create_app
from icfusion.api.settings import Settings
from icfusion.detector import Detector
from icfusion.errors import ConfigError

log = logging.getLogger(__name__)


def run_server(settings: Settings, load: Callable[[], Detector]) -> None:
    """Serve until a signal comes. If `load` fails, stop and raise its error."""
    service = Service(settings)
    # No access log: a URL is a client's text, and a client may put its key there by mistake.
    config = uvicorn.Config(create_app(service), log_level="warning", access_log=False, ws="none")
    server = uvicorn.Server(config)
    failures: list[Exception] = []

    def start(address: str) -> None:
        try:
            service.start(detector := load())
        except Exception as error:
            failures.append(error)
            server.should_exit = True
        else:
            model = detector.model
            log.info("Ready at http://%s: %s, %s", address, model.description.name, model.choice)

    with _listen(settings) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        address = f"{host}:{listener.getsockname()[1]}"
        threading.Thread(target=start, args=[address], name="load", daemon=True).start()
        server.run([listener])
    service.stop()
    if failures:
        raise failures[0]


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        place = f"{settings.host}:{settings.port}"
        raise ConfigError(f"cannot listen on {place}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
