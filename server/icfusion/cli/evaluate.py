"""`icfusion eval`"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from icfusion._files import atomic_write
from icfusion.cli import options
from icfusion.errors import ConfigError
from icfusion.runtime.description import Description


def evaluate(
    data: Annotated[Path, Argument(help="Labelled pairs. Of a split set, the held-out ones.")],
    model: Annotated[
        Path | None, Option(help="A model file or a checkpoint. By default, the starter.")
    ] = None,
    url: Annotated[str | None, Option(help="Score a running server instead.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder for scores, plots and worst frames.")
    ] = None,
    as_json: options.AsJson = False,
    alone: Annotated[bool, Option(help="Also score each sensor alone.")] = True,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    device: options.Device = None,
    labels: options.Labels = None,
    ignore: options.Ignore = None,
    more_boxes: options.MoreBoxes = None,
    skip_faults: options.SkipFaults = False,
    cameras: options.Cameras = None,
    camera: options.Camera = None,
) -> None:
    """Score a model or a server on labelled pairs."""
    with options.needing("train"):
        from icfusion.cli.remote import Remote
        from icfusion_model import evaluation
        from icfusion_model.data.held_out import unseen_part
        from icfusion_model.data.reader import FOR_SCORING, Reader
        from icfusion_model.plots import plot_precision_recall
        from icfusion_model.worst_frames import draw_worst_frames

    if url and model:
        raise ConfigError("give --model or --url, not both")
    profile = options.profile_of(cameras, camera)
    reader = Reader(options.names(ignore) or (), profile, skip_faults)
    dataset = reader.read(data, FOR_SCORING)
    if more_boxes:
        dataset = dataset.completed_by(reader.read(data, FOR_SCORING, more_boxes))

    detect: evaluation.Detect
    if url:
        server = Remote(url)
        about = server.model()
        description = Description.model_validate(
            {key: about[key] for key in Description.model_fields}
        )
        detect = partial(server.detect, threshold=0, camera=camera, stateless=True)
    else:
        loaded = options.load(model, backend, precision, device, labels)
        description, detect = loaded.description, evaluation.with_profile(loaded, profile)
    dataset = unseen_part(dataset, description.provenance)

    # Thermal alone is reported in its own frame, where a profile's boxes do not lie.
    same_view = profile.homography is None and profile.crop is None
    in_pairs = not dataset.examples[0].absent_sensors
    optional = description.input.optional_sensors if alone and in_pairs else ()
    singles = [
        one
        for one, other in (("ir", "rgb"), ("rgb", "ir"))
        if other in optional and (same_view or one == "rgb")
    ]
    scored = evaluation.evaluate(detect, dataset.in_terms_of(description.labels), singles)
    pairs, threshold = len(dataset.examples), scored.metrics.best_threshold()
    report = {"pairs": pairs, "best_threshold": threshold, "scores": scored.table()}
    remark = f"F1 is best at a threshold of {threshold}, on {pairs} frames"
    remark += "" if dataset.is_telling else ", which are too few to go by"
    echo(json.dumps(report) if as_json else f"{_as_text(scored.table())}\n{remark}")
    if output:
        plot_precision_recall(scored.metrics, output / "precision_recall.png")
        draw_worst_frames(scored, description.threshold, output / "worst_frames.jpg")
        with atomic_write(output / "scores.json") as file:
            file.write(f"{json.dumps(report, indent=2)}\n".encode())


def _as_text(table: dict[str, dict[str, float]]) -> str:
    width = max(map(len, table))
    lines = [" " * width + "".join(f"{name:>8}" for name in table["all"])]
    lines += [
        f"{row:{width}}" + "".join(f"{n:8.1f}" for n in scores.values())
        for row, scores in table.items()
    ]
    return "\n".join(lines)
