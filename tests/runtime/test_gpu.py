"""What only a GPU can show. Each back end is tested if it is installed."""

import shutil
from importlib import metadata

import numpy as np
import pytest

from icfusion import Detector
from icfusion.runtime.loading import load_model
from icfusion_model.torch_engine import load_torch_model
from tests.support import IR, RGB, assert_finds_the_sample, icfusion

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU"),
]


def require(backend):
    if backend == "tensorrt":
        pytest.importorskip("tensorrt")
    elif backend == "cuda" and not any(metadata.distributions(name="onnxruntime-gpu")):
        pytest.skip("needs onnxruntime-gpu")
    elif backend == "torch" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs PyTorch for CUDA")


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("backend", ["tensorrt", "cuda", "torch"])
def test_the_starter_passes_the_self_check_and_detects(backend, precision):
    require(backend)
    if backend == "torch":
        model = load_torch_model(None, precision, "cuda")
    else:
        model = load_model(None, backend, precision)
    assert model.choice == (backend, "cuda:0", precision)
    assert_finds_the_sample(Detector(model).detect(RGB, IR).detections)


@pytest.mark.parametrize("backend", ["tensorrt", "cuda"])
def test_the_paper_preset_passes_in_fp16(backend, request):
    require(backend)
    model = load_model(request.getfixturevalue("paper_file"), backend, "fp16")
    assert model.deviation <= model.tolerance


def test_compile_builds_once(tmp_path):
    require("tensorrt")
    assert "Building" in icfusion("compile", ICFUSION_CACHE_DIR=str(tmp_path)).stderr
    assert "Building" not in icfusion("compile", ICFUSION_CACHE_DIR=str(tmp_path)).stderr


def test_buffers_streams_and_graphs():
    from contextlib import ExitStack

    from icfusion.runtime.cuda import Buffer, Gpu, Stream

    Gpu(0).select()
    with ExitStack() as cleanup:
        stream, buffer = Stream(cleanup), Buffer((4, 1000), np.float32, cleanup)
        upload = stream.record(lambda: stream.upload(buffer, 4))
        buffer.host[:] = 7
        upload()
        stream.wait()
        buffer.host[:] = 0
        stream.download(buffer, 3)
        stream.wait()
        assert buffer.host.mean(axis=1).tolist() == [7, 7, 7, 0]
