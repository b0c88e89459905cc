import pytest

from icfusion import Detector
from icfusion.errors import ModelError
from icfusion.runtime.model_file import STARTER, read_model_file
from icfusion.runtime.tensorrt_build import build_plan
from icfusion_export import Int8, qdq
from icfusion_export.int8 import quantised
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


def test_it_builds_in_tensorrt(folder):
    trt = pytest.importorskip("tensorrt_rtx")
    assert len(build_plan(trt, read_model_file(folder / "int8.onnx"), "int8")) > 5e6


def test_a_loss_of_accuracy_is_refused(folder, monkeypatch):
    measured = qdq.peaks
    monkeypatch.setattr(qdq, "peaks", lambda *arguments: 300 * measured(*arguments))
    model = read_model_file(STARTER)
    settings = Int8(Reader().read(folder / "data", FOR_SCORING))
    with pytest.raises(ModelError, match="--accept-loss"):
        quantised(
            model.graph(), model.metadata, settings.for_labels(model.metadata.description.labels)
        )
