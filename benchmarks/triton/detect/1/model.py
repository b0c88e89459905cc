"""The null engine, for Triton's Python back end."""

import json
import os
import sys

sys.path += os.environ["PYTHONPATH"].split(":")  # Triton's Python passes over that variable

import numpy as np
import triton_python_backend_utils as triton

from benchmarks.null_engine import answer, decoded


class TritonPythonModel:
    def execute(self, requests):
        return [self._respond(request) for request in requests]

    def _respond(self, request):
        tensors = (triton.get_input_tensor_by_name(request, name) for name in ("rgb", "ir"))
        text = json.dumps(answer(decoded(*(tensor.as_numpy()[0] for tensor in tensors))[2]))
        return triton.InferenceResponse([triton.Tensor("answer", np.array([text], object))])
