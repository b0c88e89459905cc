"""Good engines pass, and planted faults do not."""

import functools

import numpy as np
import onnx
import pytest
import torch.nn.functional as F
from onnx import numpy_helper

from icfusion import Detector
from icfusion.errors import BackendError, SelfCheckError
from icfusion.runtime import loading
from icfusion.runtime.engine import Choice, Outputs
from icfusion.runtime.graphs import widen_weights
from icfusion.runtime.half import to_fp16
from icfusion.runtime.loading import load_model
from icfusion.runtime.model_file import STARTER, read_model_file
from icfusion.runtime.openvino_engine import has_bf16
from icfusion_export.precision import wide_nodes
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.probing import run_on_cpu
from icfusion_model.serving import Served
from icfusion_model.torch_engine import load_torch_model
from tests.support import IR, RGB, assert_finds_the_sample

MODEL = read_model_file(STARTER)
PROBE = MODEL.metadata.probe
needs_bf16 = pytest.mark.skipif(not has_bf16(), reason="this processor has no BF16")


class Planted:
    def __init__(self, run, batch_sizes=(1,)):
        self.run, self.batch_sizes = run, batch_sizes


def graph_engine(graph, batch_sizes=(1,)):
    import onnxruntime as ort

    options = ort.SessionOptions()
    # At the default level, an FP16 graph crashes the process.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    session = ort.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
    return Planted(lambda rgb, ir: Outputs(*session.run(None, {"rgb": rgb, "ir": ir})), batch_sizes)


@pytest.mark.parametrize(
    ("backend", "precision"),
    [
        ("openvino", "fp32"),
        ("onnxruntime", "fp32"),
        ("torch", "fp32"),
        pytest.param("openvino", "bf16", marks=needs_bf16),
        pytest.param("torch", "bf16", marks=needs_bf16),
    ],
)
def test_every_cpu_engine_passes_and_detects(backend, precision):
    if backend == "torch":
        model = load_torch_model(None, precision, "cpu")
    else:
        model = load_model(None, backend, precision)
    assert model.choice == (backend, "cpu", precision)
    assert_finds_the_sample(Detector(model).detect(RGB, IR).detections)


@pytest.mark.slow
def test_auto_takes_the_fast_path_for_the_paper_preset(paper_file):
    model = load_model(paper_file, device="cpu")
    assert model.choice == ("openvino", "cpu", "bf16" if has_bf16() else "fp32")


def test_the_fp16_graph_passes_in_batches():
    graph = to_fp16(MODEL.graph(), MODEL.metadata.not_for_fp16)
    onnx.checker.check_model(graph, full_check=True)
    halves = [w for w in graph.graph.initializer if w.data_type == onnx.TensorProto.FLOAT16]
    assert sum(np.prod(weight.dims) for weight in halves) > 6e6
    assert 0 < PROBE.check(graph_engine(graph, (1, 3)), "fp16") < PROBE.tolerances["fp16"]


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_nearest_sampling_is_caught(monkeypatch, precision):
    engine = Planted(
        functools.partial(run_on_cpu, Served(load_checkpoint(STARTER_CHECKPOINT).network))
    )
    PROBE.check(engine, "fp16")
    monkeypatch.setattr(F, "grid_sample", functools.partial(F.grid_sample, mode="nearest"))
    with pytest.raises(SelfCheckError, match="is off by"):
        PROBE.check(engine, precision)


@pytest.mark.parametrize("slots", [[1, 0, 2, 3], [0, 1, 2, 2], [0, 0, 0, 0]])
def test_mixed_up_slots_are_caught(slots):
    sound = graph_engine(MODEL.graph())
    with pytest.raises(SelfCheckError, match="batch of 4"):
        PROBE.check(Planted(lambda rgb, ir: sound.run(rgb[slots], ir[slots]), (4,)), "bf16")


def test_an_overflow_is_caught_and_measured_ranges_prevent_it():
    # The same function, with one map 65,536 times as large on the way.
    graph = widen_weights(MODEL.graph())
    weights = {weight.name: weight for weight in graph.graph.initializer}
    for name, factor in (("0.0.weight", 2**16), ("0.0.bias", 2**16), ("1.0.weight", 2**-16)):
        weight = weights[f"network.ir.stages.1.0.branch.{name}"]
        scaled = numpy_helper.to_array(weight) * np.float32(factor)
        weight.CopyFrom(numpy_helper.from_array(scaled, weight.name))
    unmeasured, measured = (onnx.load_from_string(graph.SerializeToString()) for _ in range(2))
    kept = MODEL.metadata.not_for_fp16

    with pytest.raises(SelfCheckError):
        PROBE.check(graph_engine(to_fp16(unmeasured, kept)), "fp16")
    PROBE.check(
        graph_engine(to_fp16(measured, kept | set(wide_nodes(graph, *PROBE.frames())))), "fp16"
    )


def test_nan_is_caught():
    answer = PROBE.answer()
    engine = Planted(lambda *_: Outputs(answer.scores[:1] * np.nan, answer.boxes[:1]))
    with pytest.raises(SelfCheckError, match="NaN"):
        PROBE.check(engine, "bf16")


def test_a_failed_engine_gives_way_to_the_next_and_says_so(monkeypatch, caplog):
    real = loading._open

    def with_blind_openvino(model, choice):
        engine = real(model, choice)
        blind = Planted(lambda rgb, ir: engine.run(rgb, ir * 0))
        return blind if choice.backend == "openvino" else engine

    monkeypatch.setattr(loading, "_open", with_blind_openvino)
    model = load_model(device="cpu")
    assert model.choice == Choice("onnxruntime", "cpu", "fp32")
    assert "openvino fp32 on cpu: self-check failed" in model.fallbacks[-1]
    assert model.fallbacks[-1] in caplog.text
    with pytest.raises(BackendError, match="self-check failed"):
        load_model(backend="openvino")
