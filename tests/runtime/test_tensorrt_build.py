"""The very code that builds for TensorRT, run through TensorRT-RTX, which needs no GPU."""

import onnx
import pytest

from icfusion.errors import BackendError
from icfusion.runtime import tensorrt_build
from icfusion.runtime.graphs import is_grouped
from icfusion.runtime.model_file import STARTER, read_model_file
from icfusion.runtime.plan_cache import cached_plan, plan_path
from icfusion.runtime.tensorrt_build import build_plan


@pytest.fixture(scope="module")
def trt():
    return pytest.importorskip("tensorrt_rtx")


def test_the_starter_builds_and_is_smaller_in_fp16(trt):
    half, full = (len(build_plan(trt, read_model_file(STARTER), p)) for p in ("fp16", "fp32"))
    assert 14e6 < half < full - 5e6


@pytest.mark.slow
def test_the_paper_preset_builds_in_fp16(trt, paper_file):
    assert 100e6 < len(build_plan(trt, read_model_file(paper_file), "fp16")) < 200e6


def test_a_failed_build_is_tried_again_with_grouped_convolutions_in_fp32(trt, monkeypatch):
    real = tensorrt_build._build

    def refusing_fp16_groups(trt, graph):
        halves = {
            w.name for w in graph.graph.initializer if w.data_type == onnx.TensorProto.FLOAT16
        }
        if any(is_grouped(node) and node.input[1] in halves for node in graph.graph.node):
            raise BackendError("no kernel")
        return real(trt, graph)

    monkeypatch.setattr(tensorrt_build, "_build", refusing_fp16_groups)
    assert len(build_plan(trt, read_model_file(STARTER), "fp16")) > 1e7


def test_the_cache_is_keyed_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("ICFUSION_CACHE_DIR", str(tmp_path))
    keys = [
        ("a", "H100", "11.4"),
        ("b", "H100", "11.4"),
        ("a", "T4", "11.4"),
        ("a", "H100", "11.5"),
    ]
    assert len({plan_path(*key) for key in keys}) == 4
    path = plan_path(*keys[0])
    assert cached_plan(path, lambda: b"first") == cached_plan(path, lambda: b"second") == b"first"
    path.write_bytes(path.read_bytes()[:-1])
    assert cached_plan(path, lambda: b"third") == b"third"
    assert list(path.parent.iterdir()) == [path]
