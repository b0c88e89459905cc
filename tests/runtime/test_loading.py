import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest

from icfusion.errors import ConfigError, ModelError
from icfusion.runtime import loading
from icfusion.runtime.loading import choices
from icfusion.runtime.model_file import STARTER, read_model_file
from icfusion.runtime.probe import deviation
from icfusion_model.checkpoint import STARTER_CHECKPOINT
from tests.support import ROOT, until


def test_a_gpu_install_never_drops_to_the_cpu(monkeypatch):
    monkeypatch.setattr(loading, "is_gpu_install", lambda: True)
    assert [str(choice) for choice in choices("auto", "auto", None)] == [
        "tensorrt fp16 on cuda:0",
        "tensorrt fp32 on cuda:0",
        "cuda fp16 on cuda:0",
        "cuda fp32 on cuda:0",
    ]


@pytest.mark.parametrize(
    ("backend", "precision", "device", "quantised", "message"),
    [
        ("openvino", "fp16", None, False, "cannot give fp16"),
        ("auto", "int8", "cpu", False, "export --int8"),
        ("auto", "fp32", "cpu", True, "is quantised"),
        ("cuda", "auto", None, True, "cannot give int8"),
        ("openvino", "auto", "cuda:1", False, "does not run on cuda:1"),
        ("auto", "auto", "tpu", False, "expected cpu, cuda"),
    ],
)
def test_what_cannot_be_given_is_an_error(backend, precision, device, quantised, message):
    with pytest.raises(ConfigError, match=message):
        choices(backend, precision, device, quantised=quantised)


def rewritten(metadata):
    graph = onnx.load(STARTER)
    onnx.helper.set_model_props(graph, metadata)
    return graph.SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: STARTER.read_bytes()[:1_000_000], "cut short"),
        (lambda: STARTER_CHECKPOINT.read_bytes(), "is a checkpoint"),
        (lambda: rewritten({}), "no icfusion metadata"),
        (lambda: rewritten({"icfusion": json.dumps({"format": 2})}), "Upgrade"),
        (lambda: rewritten({"icfusion": json.dumps({"format": 1})}), "damaged metadata"),
    ],
)
def test_wrong_model_files(tmp_path, content, message):
    (tmp_path / "x.onnx").write_bytes(content())
    with pytest.raises(ModelError, match=message):
        read_model_file(tmp_path / "x.onnx")


@pytest.mark.slow
def test_both_presets_keep_to_the_format(paper_file):
    for path in (STARTER, paper_file):
        model = read_model_file(path)
        graph = model.graph()
        assert [(entry.domain, entry.version) for entry in graph.opset_import] == [("", 18)]
        assert "GridSample" not in {node.op_type for node in graph.graph.node}
        assert str(ROOT).encode() not in model.content
        for tensor in (entry.type.tensor_type for entry in graph.graph.input):
            assert tensor.elem_type == onnx.TensorProto.UINT8 and tensor.shape.dim[0].dim_param


def test_all_shipped_weights_fit_in_30_mb():
    assert STARTER.stat().st_size + STARTER_CHECKPOINT.stat().st_size < 30e6


def test_pairs_that_come_together_get_the_answers_of_lone_ones():
    model = loading.load_model(device="cpu")
    engine, (rgb, ir) = model.engine, model.probe.frames()

    def answers(pool):
        return list(pool.map(lambda n: engine.run(rgb[n, None], ir[n, None]), [0, 1] * 3))

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(engine.callers) as several:
        expected = answers(one)
        until(
            lambda: (
                answers(several) and (engine.callers == 1 or engine._together is not engine._alone)
            )
        )
        for found, alone in zip(answers(several), expected, strict=True):
            assert deviation(found, alone) < model.tolerance


def test_a_signal_is_handled_after_a_detector_has_been_freed():
    program = """
import gc, signal, time
from icfusion import Detector
from icfusion.sample import sample_pair
signal.signal(signal.SIGINT, lambda *_: print("handled"))
Detector(device="cpu").detect(*sample_pair())
time.sleep(1)  # for its threads to end, on one of which it is freed
gc.collect()
signal.raise_signal(signal.SIGINT)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "handled\n"
