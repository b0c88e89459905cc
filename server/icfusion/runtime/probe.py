"""The self-check: known frames, their right answer, and how far rounding may move it."""

import base64
import io
import zlib
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from icfusion._values import Value
from icfusion.errors import SelfCheckError
from icfusion.runtime.engine import Engine, Frames, Outputs, Precision

SHRINK = 4
"""Frames are stored at a quarter of their size, and each pixel is repeated."""


_LEAST_SIDE = 0.01  # of the frame, so that an empty box divides nothing by zero
_LOGITS_A_BOX_SIZE = 4  # a score that is off by so many counts as a box that is off by its size


def _packed(array: NDArray[Any]) -> str:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return base64.b64encode(zlib.compress(file.getvalue(), 9)).decode()


def _unpacked(value: str | NDArray[Any]) -> NDArray[Any]:
    if isinstance(value, np.ndarray):
        return value
    try:
        return np.asarray(
            np.load(io.BytesIO(zlib.decompress(base64.b64decode(value))), allow_pickle=False)
        )
    except (zlib.error, EOFError, TypeError) as error:
        raise ValueError("a stored array is damaged") from error


Array = Annotated[NDArray[Any], PlainValidator(_unpacked), PlainSerializer(_packed)]


def enlarged(frames: Frames) -> Frames:
    return frames.repeat(SHRINK, axis=1).repeat(SHRINK, axis=2)


class Probe(Value):
    rgb: Array
    ir: Array
    """(pairs, height, width, 3) and (pairs, height, width), each side divided by `SHRINK`"""
    scores: Array
    boxes: Array
    """The right answer, shaped as `Outputs`."""
    tolerances: dict[Precision, float]
    """The `deviation` that each precision may show, measured on this model."""

    def frames(self) -> tuple[Frames, Frames]:
        return enlarged(self.rgb), enlarged(self.ir)

    def answer(self) -> Outputs:
        return Outputs(self.scores, self.boxes)

    def check(self, engine: Engine, precision: Precision) -> float:
        """Run each probe pair in every batch slot, and return the worst deviation."""
        rgb, ir = self.frames()
        tolerance, worst = self.tolerances[precision], 0.0
        for size in engine.batch_sizes:
            for first in range(len(rgb)):
                pairs = (first + np.arange(size)) % len(rgb)
                expected = Outputs(self.scores[pairs], self.boxes[pairs])
                found = deviation(engine.run(rgb[pairs], ir[pairs]), expected)
                if found > tolerance:
                    cause = (
                        f"is off by {found:.2g}, where {precision} may be off by {tolerance:.2g}"
                        if np.isfinite(found)
                        else "holds NaN or infinite values, or has the wrong shape"
                    )
                    raise SelfCheckError(
                        f"self-check failed: in a batch of {size}, the answer {cause}"
                    )
                worst = max(worst, found)
        return worst


def deviation(found: Outputs, expected: Outputs) -> float:
    """How far a typical expected query is from the nearest found one, in the worst frame.

    Rounding reorders the queries and replaces the weakest, so order cannot count, nor the tail.
    """
    if any(
        a.shape != b.shape or not np.isfinite(a).all() for a, b in zip(found, expected, strict=True)
    ):
        return np.inf
    worst = 0.0
    for scores, boxes, right_scores, right_boxes in zip(*found, *expected, strict=True):
        sizes = np.tile(right_boxes[:, 2:] - right_boxes[:, :2], 2).clip(_LEAST_SIDE)
        moved = (np.abs(boxes - right_boxes[:, None]) / sizes[:, None]).mean(axis=2)
        rescored = np.abs(_logit(scores.max(axis=1)) - _logit(right_scores.max(axis=1))[:, None])
        worst = max(worst, float(np.median((moved + rescored / _LOGITS_A_BOX_SIZE).min(axis=1))))
    return worst


def _logit(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    scores = scores.clip(1e-6, 1 - 1e-3)
    return np.asarray(np.log(scores / (1 - scores)))
