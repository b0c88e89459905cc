"""`icfusion demo`"""

import os
import secrets
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from icfusion.cli.options import needing
from icfusion.cli.serve import serve
from icfusion.errors import ConfigError
from icfusion.serving.settings import api_key


def demo(
    folder: Annotated[
        Path, Argument(help="For its videos, its cameras file and its history.")
    ] = Path("demo"),
    port: Annotated[int | None, Option(min=0, max=65535, show_default="8000")] = None,
) -> None:
    """Serve two generated scenes as live cameras, with rules and a history. No camera is needed."""
    with needing("video"):
        from icfusion.demo import is_free_for_demo, write_demo

    if not is_free_for_demo(folder):
        raise ConfigError(f"{folder} holds other files. Name a new or an empty folder")
    echo(f"Preparing the scenes in {folder}", err=True)
    cameras = write_demo(folder)
    if api_key():
        echo("The page will ask for your ICFUSION_API_KEY.", err=True)
    else:  # editing needs one
        os.environ["ICFUSION_API_KEY"] = key = secrets.token_hex(8)
        echo(f"The page will ask for this key: {key}", err=True)
    serve(cameras=cameras, port=port)
