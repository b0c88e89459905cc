"""What every back end provides."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Backend = Literal["auto", "tensorrt", "cuda", "openvino", "onnxruntime", "torch"]
Precision = Literal["auto", "fp32", "fp16", "bf16", "int8"]
Frames = NDArray[np.uint8]
Batch = Frames | Sequence[Frames]
"""Its frames may lie apart, so that an engine copies them once, to where it wants them."""

INPUTS = ("rgb", "ir")
OUTPUTS = ("scores", "boxes")


class Outputs(NamedTuple):
    scores: NDArray[np.float32]
    """(batch, queries, classes), from 0 to 1"""
    boxes: NDArray[np.float32]
    """(batch, queries, 4): x1, y1, x2, y2 as fractions of the frame, not clipped"""


class Engine(Protocol):
    """One compiled network. It serves one call at a time, unless it has `callers` to say more."""

    @property
    def batch_sizes(self) -> tuple[int, ...]:
        """Rising. It takes any batch up to the last, and the self-check tries each of these."""

    def run(self, rgb: Batch, ir: Batch) -> Outputs:
        """`rgb` is (batch, height, width, 3) and `ir` is (batch, height, width)."""


class Choice(NamedTuple):
    backend: Backend
    device: str
    """`cpu` or `cuda:N`"""
    precision: Precision

    @property
    def gpu_index(self) -> int:
        return int(self.device.removeprefix("cuda:"))

    def __str__(self) -> str:
        return f"{self.backend} {self.precision} on {self.device}"
