"""`icfusion train`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from icfusion.cli import options
from icfusion.errors import ConfigError


def train(
    data: Annotated[Path, Argument(help="A folder of pairs with COCO, VOC or YOLO boxes.")],
    output: Annotated[
        Path, Option("--output", "-o", help="The run's folder. A run found there is resumed.")
    ] = Path("runs/model"),
    val: Annotated[
        Path | None, Option(help="Validation pairs. By default DATA's own split, or 15% of it.")
    ] = None,
    recipe: Annotated[str, Option(help="finetune, starter, paper, or a TOML file.")] = "finetune",
    start_from: Annotated[
        str | None, Option(help="imagenet, random, starter, a checkpoint, or rtdetr:HUB_NAME.")
    ] = None,
    epochs: Annotated[float | None, Option(help="In place of the recipe's length.")] = None,
    batch_size: Annotated[int | None, Option(min=1, help="Pairs a step, for each process.")] = None,
    labels: options.Labels = None,
    ignore: options.Ignore = None,
    more_boxes: options.MoreBoxes = None,
    skip_faults: options.SkipFaults = False,
    cameras: options.Cameras = None,
    camera: options.Camera = None,
    device: options.Device = None,
) -> None:
    """Train a model on labelled pairs. By default, fine-tune the starter."""
    with options.needing("train"):
        from icfusion_model.data.reader import Reader
        from icfusion_model.training.processes import joined
        from icfusion_model.training.recipe import load_recipe
        from icfusion_model.training.run import Run
        from icfusion_model.training.splits import read_train_and_val

    settings = load_recipe(recipe)
    overrides = {"start": start_from, "batch_size": batch_size}
    settings = settings.model_copy(update={key: value for key, value in overrides.items() if value})
    if epochs is not None:
        if not 0 < epochs < 1e6:
            raise ConfigError("--epochs must be above zero")
        settings = settings.lasting(epochs)

    reader = Reader(options.names(ignore) or (), options.profile_of(cameras, camera), skip_faults)
    with joined(device) as process:
        sets = read_train_and_val(reader, data, val, options.names(labels), more_boxes)
        Run(settings, *sets, output, process).finish()
    if process.leads:
        echo(f"Done. To serve it: icfusion export {output / 'best.pt'} -o {output.name}.onnx")
