"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from icfusion._extras import needing as needing
from icfusion.cameras.file import read_cameras_file
from icfusion.errors import ConfigError
from icfusion.frames import Profile
from icfusion.runtime import engine
from icfusion.runtime.loading import LoadedModel, load_model
from icfusion.runtime.model_file import is_checkpoint
from icfusion.serving.settings import Settings


def _setting(name: str) -> Any:
    """For the commands that share one of the server's settings."""
    return Option(envvar=f"ICFUSION_{name.upper()}", help=Settings.model_fields[name].description)


Model = Annotated[Path | None, _setting("model")]
Backend = Annotated[engine.Backend, _setting("backend")]
Precision = Annotated[engine.Precision, _setting("precision")]
Labels = Annotated[str | None, _setting("labels")]
Device = Annotated[str | None, _setting("device")]
Cameras = Annotated[Path | None, _setting("cameras")]
Camera = Annotated[str | None, Option(help="The camera's name in the cameras file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Ignore = Annotated[str | None, Option(help="Classes to drop from the data, separated by commas.")]
SkipFaults = Annotated[
    bool, Option("--skip-faults", help="Report faulty frames and go on without them.")
]
MoreBoxes = Annotated[
    Path | None, Option(help="A second labelling (COCO), whose extra objects are added.")
]


def names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def load(
    model: Path | None,
    backend: engine.Backend,
    precision: engine.Precision,
    device: str | None,
    labels: str | None = None,
) -> LoadedModel:
    """A model file on its back end, or a checkpoint on PyTorch."""
    if backend == "torch" or (backend == "auto" and model and is_checkpoint(model)):
        with needing("train"):
            from icfusion_model.torch_engine import load_torch_model
        return load_torch_model(model, precision, device, names(labels))
    if labels:
        raise ConfigError("--labels is for checkpoints: a model file holds its own")
    return load_model(model, backend, precision, device)


def profile_of(cameras: Path | None, camera: str | None) -> Profile:
    if camera is None:
        # The variable may be there for a server, but an option that was typed was meant.
        if cameras and cameras != Path(os.environ.get("ICFUSION_CAMERAS", "")):
            raise ConfigError("--cameras needs --camera, to say which profile to use")
        return Profile()
    if cameras is None:
        raise ConfigError("--camera needs the file of profiles, given with --cameras")
    profiles = read_cameras_file(cameras).cameras
    if camera not in profiles:
        raise ConfigError(f"{cameras} has no camera {camera!r}")
    return profiles[camera]
