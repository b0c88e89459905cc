"""ONNX Runtime, on CUDA and on the CPU."""

import numpy as np
import onnxruntime as ort

from icfusion._cores import usable_cores
from icfusion.errors import BackendError
from icfusion.runtime.engine import INPUTS, Batch, Choice, Outputs
from icfusion.runtime.half import to_fp16
from icfusion.runtime.model_file import ModelFile

_CUDA = "CUDAExecutionProvider"


class OnnxRuntimeEngine:
    def __init__(self, model: ModelFile, choice: Choice) -> None:
        on_gpu = choice.device != "cpu"
        self.batch_sizes = (1, 8) if on_gpu else (1,)
        content = model.content
        if choice.precision == "fp16":
            content = to_fp16(model.graph(), model.metadata.not_for_fp16).SerializeToString()
        self._session = (
            _cuda_session(content, choice.gpu_index) if on_gpu else _cpu_session(content)
        )

    def run(self, rgb: Batch, ir: Batch) -> Outputs:
        frames = dict(zip(INPUTS, map(np.asarray, (rgb, ir)), strict=True))
        return Outputs(*self._session.run(None, frames))


def _cpu_session(content: bytes) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    # Threads that spin between runs take the cores that decoding needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return ort.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def _cuda_session(content: bytes, gpu: int) -> ort.InferenceSession:
    if _CUDA not in ort.get_available_providers():
        raise BackendError("this is ONNX Runtime's CPU package. Install icfusion's `gpu` extra")
    ort.preload_dlls()
    # TF32 would give FP32 the rounding of FP16. A timed search would stall each new batch size.
    settings = {"device_id": gpu, "use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}
    session = ort.InferenceSession(content, providers=[(_CUDA, settings)])
    # Without a working GPU it logs a line and carries on with the CPU.
    if _CUDA not in session.get_providers():
        raise BackendError(f"ONNX Runtime cannot use GPU {gpu}. Check the driver with nvidia-smi")
    session.disable_fallback()
    return session
