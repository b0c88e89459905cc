"""`icfusion serve`"""

import logging
import os
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from icfusion.cameras.file import read_cameras_file
from icfusion.cli import options
from icfusion.detector import Detector
from icfusion.errors import IcfusionError
from icfusion.runtime.loading import every_device

log = logging.getLogger(__name__)


def serve(
    model: options.Model = None,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    device: Annotated[
        str | None,
        Option(envvar="ICFUSION_DEVICE", help="cpu, cuda for all GPUs, or such as cuda:0,cuda:2."),
    ] = None,
    host: Annotated[
        str, Option(envvar="ICFUSION_HOST", help="Any but loopback needs ICFUSION_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(envvar="ICFUSION_PORT", min=0, max=65535)] = 8000,
    cameras: options.Cameras = None,
    labels: options.Labels = None,
    allow_no_key: Annotated[
        bool,
        Option(
            "--allow-no-key", envvar="ICFUSION_ALLOW_NO_KEY", help="Serve a network with no key."
        ),
    ] = False,
    allowed_host: Annotated[
        list[str] | None,
        Option(envvar="ICFUSION_ALLOWED_HOST", help="A name to answer to when there is no key."),
    ] = None,
    tls_cert: Annotated[
        Path | None, Option(envvar="ICFUSION_TLS_CERT", help="A PEM certificate, to serve HTTPS.")
    ] = None,
    tls_key: Annotated[
        Path | None, Option(envvar="ICFUSION_TLS_KEY", help="Its key, unless it is in that file.")
    ] = None,
    max_queue: Annotated[
        int, Option(envvar="ICFUSION_MAX_QUEUE", min=1, help="Requests in hand before a 503.")
    ] = 64,
    deadline: Annotated[
        float,
        Option(envvar="ICFUSION_DEADLINE", min=0.01, max=3600, help="Seconds to answer within."),
    ] = 10.0,
    engine_timeout: Annotated[
        float,
        Option(envvar="ICFUSION_ENGINE_TIMEOUT", min=0.1, help="Seconds until an engine is hung."),
    ] = 30.0,
    log_format: Annotated[Literal["text", "json"], Option(envvar="ICFUSION_LOG_FORMAT")] = "text",
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Option(envvar="ICFUSION_LOG_LEVEL")
    ] = "info",
) -> None:
    """Serve POST /detect and the web page, and watch the cameras that have sources."""
    from icfusion.api.logs import start_log
    from icfusion.api.model_watch import ModelWatch
    from icfusion.api.server import run_server
    from icfusion.api.service import Service
    from icfusion.api.settings import Settings, api_key
    from icfusion.streams import Site

    settings = Settings(
        host=host, port=port, api_key=api_key(), allow_no_key=allow_no_key,
        allowed_hosts=tuple(allowed_host or ()), tls_cert=tls_cert, tls_key=tls_key,
        max_queue=max_queue, deadline_s=deadline, engine_timeout_s=engine_timeout,
    )  # fmt: skip
    file = read_cameras_file(cameras) if cameras else None
    with options.needing("video"):
        site = Site(file, cameras.parent) if cameras else Site()

    def load() -> Detector:
        devices = every_device(backend, device)
        replicas = [options.load(model, backend, precision, each, labels) for each in devices]
        return Detector(replicas, cameras=file.cameras if file else None)

    start_log(log_format, log_level)
    status = 0
    try:
        run_server(Service(settings, ModelWatch(load, model), site))
    except (IcfusionError, OSError) as error:
        log.error("%s", error)
        status = 1
    # A thread may be deep in a build or a hung engine, where Python's own exit would wait or crash.
    os._exit(status)
