"""Checkpoints: ours, which describe themselves, and the authors', as they publish it."""

import io
import pickle
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from torch import Tensor

from icfusion._files import atomic_write
from icfusion._values import explain
from icfusion.errors import ModelError
from icfusion.runtime.description import Description
from icfusion_model.network import PRESETS, ICFusion, NetworkConfig
from icfusion_model.published import CLASS_HEAD, PUBLISHED_INPUT, from_published

FORMAT_VERSION = 1
STARTER_CHECKPOINT = Path(__file__).with_name("starter.pt")

_VERSION_KEY = "icfusion_checkpoint"


@dataclass(frozen=True)
class Checkpoint:
    network: ICFusion
    description: Description
    training: dict[str, Any] | None = None
    """What a run needs to resume."""

    def save(self, path: Path, *, half: bool = False) -> None:
        """`half` makes a small file to hand on: FP16 kernels and matrices, and no run to resume."""
        weights = {
            name: (tensor.half() if half and tensor.ndim > 1 else tensor).cpu().contiguous()
            for name, tensor in self.network.state_dict().items()
        }
        content = {
            _VERSION_KEY: FORMAT_VERSION,
            "network": self.network.config.model_dump(),
            "description": self.description.model_dump(),
            "weights": weights,
            "training": None if half else self.training,
        }
        # Straight into a file, torch.save reports a full disk as an error in its own code.
        torch.save(content, saved := io.BytesIO())
        with atomic_write(path) as file:
            file.write(saved.getbuffer())


def load_checkpoint(
    path: Path, labels: Sequence[str] | None = None, *, need_labels: bool = True
) -> Checkpoint:
    """Load either kind. `labels` name the classes: the authors' kind has no names of its own.

    Without `need_labels`, nameless classes are called by their numbers.
    """
    try:
        content = _read(path)
        if _VERSION_KEY in content:
            return _ours(content, labels)
        return _published(content, path.stem, labels, need_labels)
    except ValidationError as error:
        raise ModelError(f"{path}: {explain(error)}") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error


def _read(path: Path) -> dict[str, Any]:
    try:
        # torch.load does not verify checksums, so it would take a flipped bit for a weight.
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise ModelError(f"the checkpoint is damaged: {damaged} fails its checksum")
        content = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise ModelError(error.strerror or "the checkpoint is damaged") from error
    except pickle.UnpicklingError as error:
        raise ModelError(
            "it holds Python objects besides tensors, and loading those could run code. "
            "Save it again with only the weights"
        ) from error
    except (zipfile.BadZipFile, RuntimeError, EOFError) as error:
        raise ModelError("not a PyTorch checkpoint, or one that was cut short") from error
    if not isinstance(content, dict):
        raise ModelError(f"expected a dictionary of weights, found a {type(content).__name__}")
    return content


def _ours(content: dict[str, Any], labels: Sequence[str] | None) -> Checkpoint:
    if content[_VERSION_KEY] != FORMAT_VERSION:
        raise ModelError(
            f"it has format {content[_VERSION_KEY]}, and this release reads format "
            f"{FORMAT_VERSION}. Upgrade icfusion"
        )
    description = Description.model_validate(content.get("description"))
    classes = len(description.labels)
    if labels is not None:
        _check_count(labels, classes)
        description = Description(**{**dict(description), "labels": tuple(labels)})
    network = ICFusion(NetworkConfig.model_validate(content.get("network")), classes)
    _fill(network, content.get("weights", {}))
    return Checkpoint(network.eval(), description, content.get("training"))


def _published(
    content: dict[str, Any], name: str, labels: Sequence[str] | None, need_labels: bool
) -> Checkpoint:
    ema = content.get("ema")
    weights = ema.get("module") if isinstance(ema, dict) else content.get("model", content)
    if isinstance(weights, dict):
        weights = {str(key).removeprefix("module."): value for key, value in weights.items()}
    if not isinstance(weights, dict) or not isinstance(weights.get(CLASS_HEAD), Tensor):
        raise ModelError(
            f"not an IC-Fusion checkpoint: it has no {CLASS_HEAD} under 'model' or 'ema'. "
            f"Its keys are {_some([str(key) for key in content])}"
        )
    classes = len(weights[CLASS_HEAD])
    network = ICFusion(PRESETS["paper"], classes)
    _fill(network, from_published(weights))

    if labels is None and need_labels:
        raise ModelError(
            f"it has {classes} classes and no names for them. Give them in order with --labels; "
            "for the authors' FLIR model they are person,car,bicycle"
        )
    labels = labels or [str(number) for number in range(classes)]
    _check_count(labels, classes)
    description = Description(name=name, labels=tuple(labels), input=PUBLISHED_INPUT)
    return Checkpoint(network.eval(), description)


def _check_count(labels: Sequence[str], classes: int) -> None:
    if len(labels) != classes:
        raise ModelError(f"it has {classes} classes, but {len(labels)} labels were given")


def _fill(network: ICFusion, weights: Mapping[str, Tensor]) -> None:
    # The authors' frozen norms have no step counters, and nothing reads those.
    wanted, given = (
        {name: value for name, value in state.items() if not name.endswith("num_batches_tracked")}
        for state in (network.state_dict(), weights)
    )
    if missing := [name for name in wanted if not isinstance(given.get(name), Tensor)]:
        raise ModelError(f"these tensors are missing: {_some(missing)}")
    if unknown := [name for name in given if name not in wanted]:
        raise ModelError(f"these tensors are not part of IC-Fusion: {_some(unknown)}")
    for name, tensor in given.items():
        if tensor.shape != wanted[name].shape:
            shapes = list(tensor.shape), list(wanted[name].shape)
            raise ModelError(f"{name} has shape {shapes[0]}, expected {shapes[1]}")
        if not tensor.isfinite().all():
            raise ModelError(f"{name} holds NaN or infinite values")
    network.load_state_dict(given, strict=False)


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
