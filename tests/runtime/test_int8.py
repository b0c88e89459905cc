import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from icfusion import Detector
from icfusion.errors import ModelError
from icfusion.runtime import qdq
from icfusion.runtime.graphs import unsigned_after_relu
from icfusion.runtime.model_file import STARTER, read_model_file
from icfusion.runtime.tensorrt_build import build_plan
from icfusion_export import Int8
from icfusion_export.calibration import calibrate
from icfusion_export.int8 import quantised
from icfusion_export.running import run_graph
from icfusion_model.checkpoint import STARTER_CHECKPOINT
from icfusion_model.data.reader import FOR_SCORING, Reader
from tests.support import IR, RGB, assert_finds_the_sample, icfusion
from tests.training import layouts


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("int8")
    layouts.coco(folder / "data")
    # Six boxes cannot measure a point of mAP.
    options = "--int8", folder / "data", "--accept-loss", 15, "--half-weights"
    done = icfusion("export", STARTER_CHECKPOINT, "-o", folder / "int8.onnx", *options)
    assert "95% interval" in done.stderr
    return folder


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_it_serves(folder, backend):
    detector = Detector(folder / "int8.onnx", backend=backend)
    assert detector.model.choice.precision == "int8"
    assert_finds_the_sample(detector.detect(RGB, IR).detections)


def test_no_concatenation_is_quantised_since_openvino_rounds_those_to_whole_numbers(folder):
    nodes = read_model_file(folder / "int8.onnx").graph().graph.node
    quantised_tensors = {node.input[0] for node in nodes if node.op_type == "QuantizeLinear"}
    makers = {node.op_type for node in nodes if node.output[0] in quantised_tensors}
    assert "Relu" in makers
    assert "Concat" not in makers


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_the_starter_runs_in_either_form_under_one_id(precision):
    detector = Detector(precision=precision, device="cpu")
    assert detector.model.choice.precision == precision
    assert detector.model.id == read_model_file(STARTER).id
    assert_finds_the_sample(detector.detect(RGB, IR).detections)


def test_it_builds_in_tensorrt(folder):
    trt = pytest.importorskip("tensorrt_rtx")
    assert len(build_plan(trt, read_model_file(folder / "int8.onnx"), "int8")) > 5e6


def test_a_loss_of_accuracy_is_refused(folder, monkeypatch):
    monkeypatch.setattr(qdq, "_MAP_LEVELS", 1)
    model = read_model_file(STARTER)
    settings = Int8(Reader().read(folder / "data", FOR_SCORING))
    with pytest.raises(ModelError, match="--accept-loss"):
        quantised(
            model.graph(), model.metadata, settings.for_labels(model.metadata.description.labels)
        )


@pytest.mark.parametrize("seed", range(3))
def test_rounding_keeps_the_sum_of_each_kernel(seed):
    levels = np.random.default_rng(seed).uniform(-127, 127, (8, 16, 3, 3)).astype(np.float32)
    rounded = qdq.rounded_by_kernel(levels)
    assert (rounded == rounded.round()).all()
    assert np.abs(rounded - levels).max() < 1
    assert np.abs((rounded - levels).sum(axis=(2, 3))).max() <= 0.501


def one_convolution(kernel, activation):
    """Its input is `rgb`, as 32 channels, and it has no bias."""
    nodes = [
        helper.make_node(activation, ["rgb"], ["map"], "activation"),
        helper.make_node(
            "Conv", ["map", "kernel"], ["scores"], "conv", group=32 // kernel.shape[1]
        ),
        helper.make_node("Neg", ["ir"], ["boxes"], "unused"),
    ]
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4) for name in names]
        for names in (("rgb", "ir"), ("scores", "boxes"))
    )
    graph = helper.make_graph(
        nodes, "", inputs, outputs, [numpy_helper.from_array(kernel, "kernel")]
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


def quantised_on(model, pair):
    return qdq.insert_qdq(model, calibrate(model, [pair]))


@pytest.mark.parametrize("group_width", [16, 32])
def test_quantising_shifts_no_channel_and_a_relu_s_map_gets_finer_steps(group_width):
    rng = np.random.default_rng(group_width)
    kernel = rng.normal(size=(32, group_width, 1, 1)).astype(np.float32)
    frames = [(rng.uniform(0, 3, (32, 1, 1)) + rng.random((1, 32, 64, 64))).astype(np.float32)] * 2
    model = one_convolution(kernel, "Relu")
    exact = run_graph(model, *frames).scores
    quantised_on(model, [each[0] for each in frames])

    def errors():
        session = onnxruntime.InferenceSession(model.SerializeToString())
        return session.run(["scores"], {"rgb": frames[0], "ir": frames[1]})[0] - exact

    signed = errors()
    unsigned_after_relu(model)
    assert np.abs(signed.mean(axis=(0, 2, 3))).max() < 0.005  # 0.1 with no correction
    assert errors().std() < 0.7 * signed.std()


def test_a_map_that_can_be_negative_keeps_its_sign():
    frames = [np.full((32, 4, 4), -1, np.float32)] * 2
    model = quantised_on(one_convolution(np.ones((32, 32, 1, 1), np.float32), "Tanh"), frames)
    scores = run_graph(unsigned_after_relu(model), *(each[None] for each in frames)).scores
    assert scores == pytest.approx(np.full_like(scores, 32 * np.tanh(-1)), rel=0.01)


def test_the_largest_products_do_not_overflow_on_this_processor():
    frames = [np.ones((32, 4, 4), np.float32)] * 2
    model = quantised_on(one_convolution(np.ones((32, 32, 1, 1), np.float32), "Relu"), frames)
    scores = run_graph(unsigned_after_relu(model), *(each[None] for each in frames)).scores
    assert scores == pytest.approx(np.full_like(scores, 32), rel=0.01)
