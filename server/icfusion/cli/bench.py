"""`icfusion bench`"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from icfusion.cli import options
from icfusion.detector import Detector
from icfusion.errors import ConfigError
from icfusion.timing import measure, sample_jpegs


def bench(
    model: options.Model = None,
    url: Annotated[str | None, Option(help="Measure a running server instead.")] = None,
    rgb: Annotated[Path | None, Option(help="A frame of yours, in place of the sample.")] = None,
    ir: Annotated[Path | None, Option(help="Its thermal frame.")] = None,
    clients: Annotated[int, Option(min=1, max=256, help="Callers at once, under load.")] = 4,
    seconds: Annotated[float, Option(min=0, max=3600, help="For each measurement.")] = 5.0,
    as_json: options.AsJson = False,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    device: options.Device = None,
    labels: options.Labels = None,
) -> None:
    """Measure latency and throughput, from encoded frames to boxes."""
    if (rgb is None) != (ir is None):
        raise ConfigError("give both --rgb and --ir, or neither")
    frames = (rgb.read_bytes(), ir.read_bytes()) if rgb and ir else sample_jpegs()
    if url:
        from icfusion.cli.remote import Remote

        server = Remote(url)
        subject = "{name}, {backend} {precision} on {device}, over HTTP".format(**server.model())
        call = partial(server.detect, *frames)
    else:
        loaded = options.load(model, backend, precision, device, labels)
        subject = f"{loaded.description.name}, {loaded.choice}"
        call = partial(Detector(loaded).detect, *frames)

    measure(call, min(seconds, 3), clients)  # an engine may compile more when it first meets load
    rows = {count: measure(call, seconds, count) for count in sorted({1, clients})}
    if as_json:
        runs = [{"clients": count, **timing._asdict()} for count, timing in rows.items()]
        echo(json.dumps({"subject": subject, "runs": runs}))
        return
    echo(f"{subject}\nclients  pairs/s   p50 ms   p95 ms   p99 ms")
    for count, timing in rows.items():
        echo(f"{count:7}" + "".join(f"{value:9.1f}" for value in timing[1:]))
