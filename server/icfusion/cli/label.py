"""`icfusion label`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from icfusion.cli import options
from icfusion.errors import ConfigError


def label(
    footage: Annotated[Path, Argument(help="A folder of frames or videos, paired by name.")],
    output: Annotated[
        Path, Option("--output", "-o", help="A new folder, for the frames and annotations.json.")
    ],
    model: Annotated[
        Path | None, Option(help="A model file or a checkpoint. By default, the starter.")
    ] = None,
    threshold: Annotated[
        float | None, Option(min=0.01, max=1, help="The least score. By default, the model's.")
    ] = None,
    every: Annotated[float, Option(min=0.001, help="Seconds between a video's frames.")] = 1.0,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    device: options.Device = None,
    labels: options.Labels = None,
    skip_faults: options.SkipFaults = False,
    cameras: options.Cameras = None,
    camera: options.Camera = None,
) -> None:
    """Write a model's boxes for unlabelled footage as a COCO data set, to review and train on."""
    with options.needing("train"):
        from icfusion_model.data.reader import Reader
        from icfusion_model.data.writer import write_dataset
        from icfusion_model.teaching import taught

    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise ConfigError(f"-o {output} is not an empty folder, and may hold reviewed labels")
    if footage.resolve() in output.resolve().parents:
        raise ConfigError(f"-o {output} lies in {footage}, which would then hold each frame twice")
    profile = options.profile_of(cameras, camera)
    frames = Reader(profile=profile, skip_faults=skip_faults, every=every).footage(footage)
    teacher = options.load(model, backend, precision, device, labels)

    about = teacher.description
    least = threshold or profile.threshold or about.threshold
    dataset = taught(frames.in_terms_of(about.labels), teacher, least, doubts=False)
    write_dataset(dataset, output, f"Model-labelled by {about.name}, at a threshold of {least}")
    boxes = sum(len(example.classes) for example in dataset.examples)
    echo(f"Wrote {len(dataset.examples)} frames and {boxes} model-labelled boxes to {output}")
