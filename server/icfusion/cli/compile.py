"""`icfusion compile`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, echo

from icfusion.cli import options
from icfusion.runtime.loading import load_model


def compile_engine(
    model: Annotated[
        Path | None,
        Argument(envvar="ICFUSION_MODEL", help="A model file. By default, the starter."),
    ] = None,
    precision: options.Precision = "auto",
    device: options.Device = None,
) -> None:
    """Build, check and cache the TensorRT engine for this machine's GPU."""
    loaded = load_model(model, "tensorrt", precision, device)
    echo(f"{loaded.description.name} passed the self-check with {loaded.choice}")
