"""OpenVINO: the fast path on a CPU."""

import logging
import os
import threading
import time
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import numpy as np
import openvino as ov

from icfusion._cores import usable_cores
from icfusion.errors import BackendError
from icfusion.runtime.engine import INPUTS, OUTPUTS, Batch, Choice, Outputs
from icfusion.runtime.graphs import unsigned_after_relu
from icfusion.runtime.model_file import ModelFile
from icfusion.runtime.winograd import use_winograd

log = logging.getLogger(__name__)

_CORES_A_STREAM = 4
_CROWDED_FOR_S = 0.5


@cache
def shared_core() -> ov.Core:
    """One, and never freed.

    A core gives its thread a signal stack. Freeing it on another thread leaves that stack in use,
    and the next signal, such as Ctrl+C, then crashes the process.
    """
    return ov.Core()


def has_bf16() -> bool:
    return "BF16" in shared_core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class _Compiled:
    """The network on all cores together, or on as many separate `streams` of them."""

    batch_sizes = (1,)

    def __init__(self, graph: ov.Model, reduced: bool, streams: int) -> None:
        settings = {
            "PERFORMANCE_HINT": "LATENCY" if streams == 1 else "THROUGHPUT",
            "NUM_STREAMS": streams,
            "INFERENCE_PRECISION_HINT": "bf16" if reduced else "f32",
            # Pinned threads of two servers on one machine would all sit on the same cores.
            "ENABLE_CPU_PINNING": False,
        }
        if usable_cores() < (os.process_cpu_count() or 1):  # OpenVINO sees no container's limit
            settings["INFERENCE_NUM_THREADS"] = usable_cores()
        compiled = shared_core().compile_model(graph, "CPU", settings)
        self._idle: SimpleQueue[ov.InferRequest] = SimpleQueue()
        for _ in range(streams):
            self._idle.put(compiled.create_infer_request())

    def run(self, rgb: Batch, ir: Batch) -> Outputs:
        request = self._idle.get()
        try:
            results = request.infer([np.asarray(rgb), np.asarray(ir)], share_inputs=True)
            return Outputs(np.asarray(results[0]), np.asarray(results[1]))
        finally:
            self._idle.put(request)


class OpenVinoEngine:
    """A lone pair gets every core. Pairs that come together get a share each, which wastes less."""

    # A batch is no faster on a CPU, and fixed shapes compile to faster code.
    batch_sizes = (1,)

    def __init__(self, model: ModelFile, choice: Choice) -> None:
        if choice.precision == "bf16" and not has_bf16():
            raise BackendError("this processor has no BF16 instructions")
        content = model.content
        if choice.precision == "int8":
            content = unsigned_after_relu(model.graph()).SerializeToString()
        graph = shared_core().read_model(content)
        graph.reshape({name: [1, *list(graph.input(name).partial_shape)[1:]] for name in INPUTS})
        reduced = choice.precision != "fp32" and has_bf16()
        if reduced:
            graph = _keeping_fp32(graph, {*model.metadata.fp32_nodes, *OUTPUTS})
        elif choice.precision == "fp32":
            use_winograd(graph)
        cores = usable_cores()
        self.callers = min(cores, max(2, cores // _CORES_A_STREAM))
        self._alone = self._together = _Compiled(graph, reduced, 1)
        self._compile_streams = partial(_Compiled, graph, reduced, self.callers)
        self._check = partial(model.metadata.probe.check, precision=choice.precision)
        self._lock = threading.Lock()
        self._running, self._crowded_until, self._streams_asked_for = 0, 0.0, False

    def run(self, rgb: Batch, ir: Batch) -> Outputs:
        with self._lock:
            now = time.monotonic()
            if self._running:  # more are likely to come, and the two ways would fight for cores
                self._crowded_until = now + _CROWDED_FOR_S
            compiled = self._together if now < self._crowded_until else self._alone
            if self._running and not self._streams_asked_for:
                # Only now, since they cost time and memory that many servers never need.
                self._streams_asked_for = True
                threading.Thread(target=self._add_streams, daemon=False).start()
            self._running += 1
        try:
            return compiled.run(rgb, ir)
        finally:
            with self._lock:
                self._running -= 1

    def _add_streams(self) -> None:
        try:
            self._check(streams := self._compile_streams())
        except (RuntimeError, BackendError) as error:
            log.warning("Pairs will run one at a time: %s", error)
        else:
            self._together = streams


def _keeping_fp32(graph: ov.Model, names: Collection[str]) -> ov.Model:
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
    return shared_core().read_model(ElementTree.tostring(layout), weights)
