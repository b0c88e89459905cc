"""`icfusion export`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from icfusion.cli import options
from icfusion.errors import ConfigError


def export(
    checkpoint: Annotated[Path, Argument(help="From `icfusion train`, or the IC-Fusion authors'.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    labels: options.Labels = None,
    name: Annotated[str | None, Option(help="What answers call the model.")] = None,
    half_weights: Annotated[
        bool, Option("--half-weights", help="Store weights as FP16, which halves the file.")
    ] = False,
    int8: Annotated[
        Path | None,
        Option(metavar="DATASET", help="Quantise, calibrated and scored on these pairs."),
    ] = None,
    accept_loss: Annotated[float, Option(min=0, help="The mAP points that --int8 may cost.")] = 1.0,
    keep_float: Annotated[
        bool, Option("--keep-float", help="With --int8: one file that runs in every precision.")
    ] = False,
    ignore: options.Ignore = None,
    skip_faults: options.SkipFaults = False,
) -> None:
    """Turn a checkpoint into a model file, checked against PyTorch."""
    with options.needing("train"):
        import icfusion_export
        from icfusion_model.checkpoint import load_checkpoint
        from icfusion_model.data.reader import FOR_SCORING, Reader

    if output.is_dir() or output.resolve() == checkpoint.resolve():
        raise ConfigError(f"-o {output} is a folder, or the checkpoint itself")
    if keep_float and not int8:
        raise ConfigError("--keep-float goes with --int8")
    loaded = load_checkpoint(checkpoint, options.names(labels))
    if name:
        loaded = replace(loaded, description=loaded.description.model_copy(update={"name": name}))
    reader = Reader(options.names(ignore) or (), skip_faults=skip_faults)
    quantise = None
    if int8:
        quantise = icfusion_export.Int8(reader.read(int8, FOR_SCORING), accept_loss, keep_float)
    icfusion_export.export(loaded, output, half_weights=half_weights, int8=quantise)
    echo(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB)")
