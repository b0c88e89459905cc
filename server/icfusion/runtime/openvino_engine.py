"""OpenVINO: the fast path on a CPU."""

from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import numpy as np
import openvino as ov

from icfusion.errors import BackendError
from icfusion.runtime.engine import INPUTS, OUTPUTS, Choice, Frames, Outputs
from icfusion.runtime.model_file import ModelFile


def has_bf16() -> bool:
    return "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoEngine:
    # One frame already fills a CPU's cores, and fixed shapes compile to faster code.
    batch_sizes = (1,)

    def __init__(self, model: ModelFile, choice: Choice) -> None:
        if choice.precision == "bf16" and not has_bf16():
            raise BackendError("this processor has no BF16 instructions")
        core = ov.Core()
        graph = core.read_model(model.content)
        graph.reshape({name: [1, *list(graph.input(name).partial_shape)[1:]] for name in INPUTS})
        reduced = choice.precision != "fp32" and has_bf16()
        if reduced:
            graph = _keeping_fp32(core, graph, {*model.metadata.fp32_nodes, *OUTPUTS})
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "bf16" if reduced else "f32",
            # Pinned threads of two servers on one machine would all sit on the same cores.
            "ENABLE_CPU_PINNING": False,
        }
        self._request = core.compile_model(graph, "CPU", settings).create_infer_request()

    def run(self, rgb: Frames, ir: Frames) -> Outputs:
        results = self._request.infer([rgb, ir], share_inputs=True)
        return Outputs(np.asarray(results[0]), np.asarray(results[1]))


def _keeping_fp32(core: ov.Core, graph: ov.Model, names: Collection[str]) -> ov.Model:
    """Mark nodes as `precise`. Python cannot set that attribute, but OpenVINO's XML can."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.xml")
        ov.save_model(graph, path, compress_to_fp16=False)
        layout, weights = ElementTree.parse(path).getroot(), path.with_suffix(".bin").read_bytes()
    for layer in layout.iter("layer"):
        if layer.get("name") in names:
            if (notes := layer.find("rt_info")) is None:
                notes = ElementTree.SubElement(layer, "rt_info")
            ElementTree.SubElement(notes, "attribute", name="precise", version="0")
    return core.read_model(ElementTree.tostring(layout), weights)
