"""`icfusion serve`"""

import os
from typing import Annotated

from typer import Option

from icfusion.cli import options
from icfusion.detector import Detector
from icfusion.frames import load_cameras


def serve(
    model: options.Model = None,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    device: options.Device = None,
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
    max_queue: Annotated[
        int, Option(envvar="ICFUSION_MAX_QUEUE", min=1, help="Requests in hand before a 503.")
    ] = 64,
) -> None:
    """Serve POST /detect."""
    from icfusion.api.server import run_server
    from icfusion.api.settings import Settings

    # No option takes the key, since every user of a machine can read a command line.
    key = os.environ.get("ICFUSION_API_KEY", "").strip() or None
    settings = Settings(host, port, key, allow_no_key, tuple(allowed_host or ()), max_queue)
    profiles = load_cameras(cameras) if cameras else None
    run_server(
        settings,
        lambda: Detector(options.load(model, backend, precision, device, labels), cameras=profiles),
    )
