"""`icfusion train`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from icfusion.cli import options
from icfusion.errors import ConfigError
from icfusion.runtime.model_file import is_checkpoint


def train(
    data: Annotated[
        list[Path],
        Argument(help="Folders of frames with COCO, VOC or YOLO boxes, or of unlabelled footage."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="The run's folder. A run found there is resumed.")
    ] = Path("runs/model"),
    val: Annotated[
        Path | None, Option(help="Validation pairs. By default DATA's own split, or 15% of it.")
    ] = None,
    recipe: Annotated[str, Option(help="finetune, starter, paper, or a TOML file.")] = "finetune",
    sets: Annotated[
        str | None,
        Option(help="A TOML file that lists data sets below DATA, with shares; or starter."),
    ] = None,
    teacher: Annotated[
        str | None,
        Option(help="What labels the unlabelled: starter, a model file or a checkpoint."),
    ] = None,
    teacher_labels: Annotated[
        str | None, Option(help="The teacher's classes, if its checkpoint names none.")
    ] = None,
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
    """Train a model on your frames. By default, fine-tune the starter."""
    with options.needing("train"):
        from icfusion_model.data.reader import Reader
        from icfusion_model.data.sets import SetEntry, load_sets
        from icfusion_model.training.processes import joined
        from icfusion_model.training.recipe import load_recipe
        from icfusion_model.training.run import Run
        from icfusion_model.training.splits import gather
        from icfusion_model.training.start import load_start
        from icfusion_model.training.verdict import verdict

    settings = load_recipe(recipe)
    overrides = {"start": start_from, "batch_size": batch_size}
    settings = settings.model_copy(update={key: value for key, value in overrides.items() if value})
    if epochs is not None:
        if not 0 < epochs < 1e6:
            raise ConfigError("--epochs must be above zero")
        settings = settings.lasting(epochs)

    if len(data) > 1 and (sets or more_boxes):
        raise ConfigError("--sets and --more-boxes take one DATA folder")
    if sets and more_boxes:
        raise ConfigError("with --sets, give more_boxes in that file")
    entries = (
        load_sets(sets, data[0])
        if sets
        else [SetEntry(folder=folder, more_boxes=more_boxes) for folder in data]
    )

    def reader_for(entry: SetEntry) -> Reader:
        name = entry.camera or camera
        # Sets that name no camera need no profile, when others use the cameras file.
        profile = options.profile_of(cameras if name or not sets else None, name)
        return Reader(options.names(ignore) or (), profile, skip_faults, entry.sensor, entry.every)

    start = load_start(settings)
    with joined(device) as process:
        model = None
        if teacher:
            path = None if teacher == "starter" else Path(teacher)
            # A model file runs where its back end can, which PyTorch's GPU says nothing about.
            place = str(process.device) if path and is_checkpoint(path) else None
            model = options.load(path, "auto", "auto", place, teacher_labels)
        gathered = gather(
            entries, reader_for, val, options.names(labels), start, model, str(process.device)
        )
        Run(settings, start, gathered, output, process).finish()
    if process.leads:
        echo(f"Done. {verdict(output / 'best.pt', start, gathered, process.device)}")
