"""The steps of an export. Nothing is written until the graph has matched PyTorch."""

import logging
from pathlib import Path

import numpy as np
import onnx
import torch

from icfusion import __version__
from icfusion._files import atomic_write
from icfusion.errors import ModelError
from icfusion.runtime.engine import Outputs
from icfusion.runtime.model_file import Metadata, pack
from icfusion.runtime.probe import Probe, deviation
from icfusion_export.int8 import Int8, quantised
from icfusion_export.precision import geometry_nodes, wide_nodes
from icfusion_export.running import run_graph
from icfusion_export.tracing import narrow_weights, trace
from icfusion_model.checkpoint import Checkpoint
from icfusion_model.probing import make_probe, run_on_cpu
from icfusion_model.rewrites import for_inference

log = logging.getLogger(__name__)


def export(
    checkpoint: Checkpoint, path: Path, *, half_weights: bool = False, int8: Int8 | None = None
) -> None:
    """With `half_weights`, kernels and matrices are stored as FP16, which halves the file."""
    if int8:
        int8 = int8.for_labels(checkpoint.description.labels)
    model, metadata = _build(checkpoint, half_weights)
    packed = quantised(model, metadata, int8) if int8 else pack(model, metadata)
    onnx.checker.check_model(packed.content)
    with atomic_write(path) as file:
        file.write(packed.content)


def _build(checkpoint: Checkpoint, half_weights: bool) -> tuple[onnx.ModelProto, Metadata]:
    spec = checkpoint.description.input
    log.info("Measuring the network")
    probe = make_probe(checkpoint.network, spec)
    if not all(np.isfinite(part).all() for part in probe.answer()):
        raise ModelError("the network's answers are NaN or infinite, so its weights are damaged")

    served = for_inference(checkpoint.network)
    if half_weights:
        for weight in served.parameters():
            if weight.ndim > 1:
                weight.copy_(weight.to(torch.float16))
        answer = run_on_cpu(served, *probe.frames())
        _require_close(answer, probe, probe.tolerances["fp16"], "with FP16 weights, the network")
        probe = probe.model_copy(update=answer._asdict())

    log.info("Tracing it")
    model = trace(served, spec)
    provenance = {**checkpoint.description.provenance, "exported_by": f"icfusion {__version__}"}
    metadata = Metadata(
        description=checkpoint.description.model_copy(update={"provenance": provenance}),
        fp32_nodes=tuple(geometry_nodes(model)),
        wide_nodes=tuple(wide_nodes(model, *probe.frames())),
        probe=probe,
    )
    if half_weights:
        narrow_weights(model)

    found = _require_close(
        run_graph(model, *probe.frames()), probe, probe.tolerances["fp32"], "the graph"
    )
    log.info("The graph matches PyTorch: it is off by %.1g", found)
    return model, metadata


def _require_close(found: Outputs, probe: Probe, tolerance: float, what: str) -> float:
    if (off := deviation(found, probe.answer())) > tolerance:
        raise ModelError(
            f"{what} is off by {off:.2g} from PyTorch, over the {tolerance:.2g} allowed"
        )
    return off
