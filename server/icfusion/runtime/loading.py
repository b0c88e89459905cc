"""Choosing a back end, and starting the first one that passes the self-check."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module, metadata
from pathlib import Path

from icfusion.errors import BackendError, ConfigError
from icfusion.runtime.description import Description
from icfusion.runtime.engine import Backend, Choice, Engine, Precision
from icfusion.runtime.model_file import STARTER, ModelFile, read_model_file
from icfusion.runtime.probe import Probe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _BackendSpec:
    on_gpu: bool
    precisions: tuple[Precision, ...]
    """Fastest first."""
    engine: str
    extra: str


_BACKENDS: dict[Backend, _BackendSpec] = {  # fastest first
    "tensorrt": _BackendSpec(
        True, ("int8", "fp16", "fp32"), "tensorrt_engine.TensorRtEngine", "gpu"
    ),
    "cuda": _BackendSpec(True, ("fp16", "fp32"), "onnxruntime_engine.OnnxRuntimeEngine", "gpu"),
    "openvino": _BackendSpec(False, ("int8", "bf16", "fp32"), "openvino_engine.OpenVinoEngine", ""),
    "onnxruntime": _BackendSpec(
        False, ("int8", "fp32"), "onnxruntime_engine.OnnxRuntimeEngine", "onnxruntime"
    ),
}
_GPU_PACKAGES = ("tensorrt", "tensorrt-cu12", "tensorrt-cu13", "onnxruntime-gpu")


@dataclass(frozen=True)
class LoadedModel:
    """A model on an engine that has passed the self-check."""

    engine: Engine
    description: Description
    id: str
    choice: Choice
    probe: Probe
    deviation: float
    fallbacks: tuple[str, ...] = ()
    """The faster choices that failed, and why."""

    @property
    def callers(self) -> int:
        """How many threads keep the engine busiest."""
        return int(getattr(self.engine, "callers", 1))

    @property
    def tolerance(self) -> float:
        return self.probe.tolerances[self.choice.precision]


def load_model(
    source: Path | ModelFile | None = None,
    backend: Backend = "auto",
    precision: Precision = "auto",
    device: str | None = None,
) -> LoadedModel:
    model = source if isinstance(source, ModelFile) else read_model_file(source or STARTER)
    about = model.metadata
    quantised = about.quantised or (precision == "int8" and bool(about.calibration))
    options = choices(backend, precision, device, quantised=quantised)
    if precision == "auto" and any(choice.precision == "bf16" for choice in options):
        from icfusion.runtime.openvino_engine import has_bf16

        options = [choice for choice in options if choice.precision != "bf16" or has_bf16()]
    return first_sound(options, partial(_open, model), about.probe, about.description, model.id)


def choices(
    backend: Backend, precision: Precision, device: str | None, *, quantised: bool = False
) -> list[Choice]:
    """What to try, fastest first. All are on one device: a GPU never gives way to the CPU."""
    if backend != "auto" and backend not in _BACKENDS:
        raise ConfigError(f"backend: a model file runs on {', '.join(_BACKENDS)}, not on {backend}")
    device = parse_device(device or _default_device(backend))
    names = [
        name
        for name, kind in _BACKENDS.items()
        if backend in ("auto", name) and kind.on_gpu == (device != "cpu")
    ]
    if not names:
        raise ConfigError(f"device: the {backend} back end does not run on {device}")
    if precision != "auto" and quantised != (precision == "int8"):
        raise ConfigError(
            f"precision: this model file is quantised, so it runs in int8 and not in {precision}"
            if quantised
            else "precision: int8 needs a model file made with `icfusion export --int8`"
        )
    found = [
        Choice(name, device, each)
        for name in names
        for each in _BACKENDS[name].precisions
        if precision in ("auto", each) and quantised == (each == "int8")
    ]
    if not found:
        asked = "int8" if quantised else precision
        raise ConfigError(f"precision: {' or '.join(names)} on {device} cannot give {asked}")
    return found


def every_device(backend: Backend, devices: str | None) -> list[str | None]:
    """Those of a list with commas. Plain `cuda`, the GPU install's default, is all GPUs."""
    if backend == "torch":
        return [*devices.split(",")] if devices else [None]
    devices = devices or _default_device(backend)
    if devices.lower() != "cuda":
        return [parse_device(device.strip()) for device in devices.split(",")]
    try:
        from icfusion.runtime.cuda import gpu_count

        return [f"cuda:{index}" for index in range(gpu_count())]
    except ImportError, BackendError:
        return ["cuda:0"]  # loading on it will say all that is missing


def wants_gpu(backend: Backend, devices: str | None) -> bool:
    if devices:
        return "cpu" not in devices.lower()
    return _BACKENDS[backend].on_gpu if backend in _BACKENDS else is_gpu_install()


def _default_device(backend: Backend) -> str:
    return "cuda" if wants_gpu(backend, None) else "cpu"


def parse_device(device: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:\d+)?|\d+", device := device.lower()):
        raise ConfigError(f"device: expected cpu, cuda or cuda:N, got {device!r}")
    return device if device == "cpu" else f"cuda:{device.removeprefix('cuda').lstrip(':') or 0}"


def first_sound(
    options: Sequence[Choice],
    open_engine: Callable[[Choice], Engine],
    probe: Probe,
    description: Description,
    model_id: str,
) -> LoadedModel:
    failures: list[str] = []
    for choice in options:
        try:
            engine = open_engine(choice)
            found = probe.check(engine, choice.precision)
        except Exception as error:  # each library fails in its own way, and the next may work
            failures.append(f"{choice}: {error}")
            continue
        for failure in failures:
            log.warning("Passed over %s", failure)
        return LoadedModel(engine, description, model_id, choice, probe, found, tuple(failures))
    hint = "" if options[0].device == "cpu" else "\nTo run without a GPU, pass --device cpu"
    raise BackendError("no back end works:" + "".join(f"\n  {line}" for line in failures) + hint)


def _open(model: ModelFile, choice: Choice) -> Engine:
    kind = _BACKENDS[choice.backend]
    module, name = kind.engine.split(".")
    if choice.precision == "int8":
        model = model.in_int8()
    try:
        engine: Engine = getattr(import_module(f"icfusion.runtime.{module}"), name)(model, choice)
    except ModuleNotFoundError as error:
        remedy = f"Install icfusion's `{kind.extra}` extra" if kind.extra else "Reinstall icfusion"
        raise BackendError(f"{error.name} is not installed. {remedy}") from error
    return engine


def is_gpu_install() -> bool:
    return any(any(metadata.distributions(name=name)) for name in _GPU_PACKAGES)
