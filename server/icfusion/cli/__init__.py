"""The command line. Each command imports what it needs when it runs, so that all start fast."""

import logging
import sys
from collections.abc import Callable

import cv2
import typer
from pydantic import ValidationError

from icfusion._values import explain
from icfusion.cli.bench import bench
from icfusion.cli.calibrate import calibrate
from icfusion.cli.compile import compile_engine
from icfusion.cli.demo import demo
from icfusion.cli.detect import detect
from icfusion.cli.doctor import doctor
from icfusion.cli.evaluate import evaluate
from icfusion.cli.events import events
from icfusion.cli.export import export
from icfusion.cli.label import label
from icfusion.cli.learn import learn
from icfusion.cli.sample import sample
from icfusion.cli.serve import serve
from icfusion.cli.train import train
from icfusion.errors import IcfusionError

app = typer.Typer(
    help="Find people and vehicles in RGB + thermal frame pairs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": serve,
    "demo": demo,
    "detect": detect,
    "events": events,
    "sample": sample,
    "calibrate": calibrate,
    "learn": learn,
    "label": label,
    "train": train,
    "eval": evaluate,
    "export": export,
    "compile": compile_engine,
    "bench": bench,
    "doctor": doctor,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    for package in ("icfusion", "icfusion_model", "icfusion_export"):
        logging.getLogger(package).setLevel(logging.INFO)
    cv2.setNumThreads(0)  # frames are handled side by side, so a pool inside each only contends
    try:
        app(prog_name="icfusion")
    except ValidationError as error:
        sys.exit(f"error: {explain(error)}")
    except (IcfusionError, OSError) as error:
        sys.exit(f"error: {error}")
