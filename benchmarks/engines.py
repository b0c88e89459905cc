"""Our engines and /detect, against the stock export of the paper network."""

import os
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import icfusion  # noqa: F401 - first, since it turns off the telemetry of ONNX Runtime

# isort: split
import numpy as np
import onnxruntime as ort

from benchmarks.common import (
    exported,
    interleaved,
    made,
    paper_checkpoint,
    print_table,
    stock_export,
)
from icfusion.runtime.engine import Outputs
from icfusion.runtime.loading import load_model
from icfusion.runtime.model_file import STARTER, read_model_file
from icfusion.runtime.openvino_engine import shared_core
from icfusion.runtime.probe import deviation
from icfusion.timing import measure, sample_jpegs
from icfusion_client import Client
from tests.support import serving


def resident_mb(process):
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def main(cleanup):
    stock = made("stock.onnx", stock_export)
    paper = exported("paper.onnx", paper_checkpoint)
    paper_int8 = exported("paper-int8.onnx", paper_checkpoint, int8=True)
    probe = read_model_file(paper).metadata.probe
    frames = [frame[:1] for frame in probe.frames()]
    floats = {
        name: frame.astype(np.float32) for name, frame in zip(("rgb", "ir"), frames, strict=True)
    }

    session = ort.InferenceSession(stock, providers=["CPUExecutionProvider"])
    request = (
        shared_core()
        .compile_model(stock, "CPU", {"PERFORMANCE_HINT": "LATENCY"})
        .create_infer_request()
    )
    engines = {
        "stock, ONNX Runtime FP32": lambda: session.run(None, floats),
        "stock, OpenVINO": lambda: request.infer(floats).to_tuple(),
        "paper, engine": partial(load_model(paper, "openvino").engine.run, *frames),
        "paper, engine, INT8": partial(load_model(paper_int8, "openvino").engine.run, *frames),
    }
    right = Outputs(probe.scores[:1], probe.boxes[:1])
    off = {name: deviation(Outputs(*run()), right) for name, run in engines.items()}

    pair, served = sample_jpegs(), {}
    for name, path in (("paper", paper), ("starter", STARTER)):
        started = time.perf_counter()
        server = cleanup.enter_context(serving("--model", path, "--device", "cpu"))
        ready_s = time.perf_counter() - started
        served[f"{name}, /detect"] = call = partial(Client(server.url).detect, *pair)
        call()
        print(f"{name}: ready in {ready_s:.1f} s, {resident_mb(server):.0f} MB resident")

    times = interleaved(engines | served, rounds=6, calls=3, pause=0.1)
    on_ort, on_openvino, *_ = times.values()
    print_table(
        ["batch 1", "ms", "x stock ONNX Runtime", "x stock OpenVINO", "deviation from FP32"],
        [
            [name, ms, on_ort / ms, on_openvino / ms, off.get(name, "")]
            for name, ms in times.items()
        ],
    )

    measure(served["paper, /detect"], 10, 4)  # the engine compiles its lanes under the first load
    rates = [
        [
            measure(engines["paper, engine"], 4).pairs_per_s,
            measure(served["paper, /detect"], 4, 4).pairs_per_s,
        ]
        for _ in range(3)
    ]
    bare, loaded = np.median(rates, axis=0)
    print_table(
        ["paper", "pairs/s", "share"],
        [["bare engine", bare, 1.0], ["SDK, 4 clients", loaded, loaded / bare]],
    )


if __name__ == "__main__":
    with ExitStack() as stack:
        main(stack)
