"""`icfusion learn`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from icfusion._files import atomic_write
from icfusion.cameras.file import read_cameras_file
from icfusion.cli import options
from icfusion.errors import ConfigError, DatasetError
from icfusion.runtime.loading import load_model
from icfusion.runtime.model_file import STARTER, is_checkpoint, read_model_file
from icfusion.serving.settings import learned_model_of


def learn(
    cameras: Annotated[
        Path, Argument(envvar="ICFUSION_CAMERAS", help="The server's cameras file.")
    ],
    model: Annotated[
        Path | None, Option(envvar="ICFUSION_MODEL", help="The server's --model, if it has one.")
    ] = None,
    start_from: Annotated[
        Path | None, Option(help="That model's checkpoint, if you trained or exported it yourself.")
    ] = None,
    gap: Annotated[
        float, Option(min=0, help="The least seconds between training and held-out frames.")
    ] = 30,
    recipe: Annotated[str, Option(help="learn, finetune, or a TOML file.")] = "learn",
    epochs: Annotated[float | None, Option(min=0.01, help="In place of the recipe's.")] = None,
    swap: Annotated[bool, Option(help="Put a better model where the server takes it.")] = True,
    device: options.Device = None,
) -> None:
    """Fine-tune the serving model on the reviewed frames, and swap it in if it is better."""
    with options.needing("train"):
        import icfusion_export
        from icfusion.events.review_store import ReviewStore
        from icfusion_model.checkpoint import load_checkpoint
        from icfusion_model.learning.bystanders import lost_alarms
        from icfusion_model.learning.comparison import Comparison
        from icfusion_model.learning.lessons import find_in, read_lessons, with_doubts
        from icfusion_model.learning.rounds import Round, learnt_by, start_for
        from icfusion_model.learning.split import Split, by_time
        from icfusion_model.training.processes import joined
        from icfusion_model.training.recipe import load_recipe

    file, place = read_cameras_file(cameras), model or learned_model_of(cameras)
    if file.history is None or not (history := cameras.parent / file.history.folder).is_dir():
        raise ConfigError(f"{cameras} has no history, and so no reviews. Add [history] to it")
    if model and is_checkpoint(model):
        raise ConfigError(
            f"--model {model} is a checkpoint. Serve what `icfusion export` makes of it"
        )
    serving = read_model_file(place if model or place.exists() else STARTER)
    start, settings = start_for(serving, history, start_from), load_recipe(recipe)

    lessons = read_lessons(ReviewStore(history), serving.metadata.description)
    split = by_time(lessons, learnt_by(start), gap)
    if shortage := split.shortage():
        raise DatasetError(
            f"{len(lessons)} reviewed frames are too few: {shortage}. Review more alarms, right "
            f"ones too, that are over {gap:g} s apart"
        )
    echo(
        f"Of {len(lessons)} reviewed frames, {len(split.train)} are to learn from "
        f"and {len(split.held_out)} are held out."
    )
    old = load_model(serving, device="cpu")
    split, this = Split(*(with_doubts(part, old) for part in split)), Round.new(history)
    with joined(device) as process:
        this.train(start, split, settings.lasting(epochs) if epochs else settings, process)
    echo(f"The new model keeps {this.restrain(start, split.train):.0%} of what training changed.")
    icfusion_export.export(load_checkpoint(this.checkpoint), this.model)

    new = load_model(this.model, device="cpu")
    comparison = Comparison(split.held_out, *(find_in(split.held_out, each) for each in (old, new)))
    echo(comparison.report())
    mistaken = {lesson.moment.camera for lesson in lessons if len(lesson.false_corners)}
    others = {name: camera for name, camera in file.cameras.items() if name not in mistaken}
    if objection := comparison.objection() or lost_alarms(history, others, old, new):
        echo(f"The new model is no better: {objection}. The serving one stays.")
    elif serving.metadata.quantised:  # a server that asks for INT8 could not start on it
        echo(f"The new model is better. To serve it in INT8, export {this.checkpoint} with --int8.")
    elif swap:
        _write(this.previous_model, serving.content)
        _write(place, this.model.read_bytes())
        echo(f"The new model is better. It is now {place}, and a running server swaps it in.")
        echo(f"To go back, copy {this.previous_model} there.")
    else:
        echo(f"The new model is better. To serve it, copy {this.model} to {place}.")
    echo(f"The data set and the new model are in {this.folder}")


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
