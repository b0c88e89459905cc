"""An INT8 model file: calibrated on a data set, and accepted only if it scores well on it."""

import logging
from dataclasses import dataclass, replace

import onnx

from icfusion import Detector
from icfusion.errors import DatasetError, ModelError
from icfusion.frames import prepare
from icfusion.runtime.engine import Precision
from icfusion.runtime.graphs import widen_weights
from icfusion.runtime.loading import load_model
from icfusion.runtime.model_file import Metadata, ModelFile, pack
from icfusion.runtime.probe import deviation
from icfusion_export.calibration import calibrate
from icfusion_export.running import run_graph
from icfusion_model.data.dataset import Dataset
from icfusion_model.evaluation import find_all, local
from icfusion_model.metrics import Found, loss_interval, score

log = logging.getLogger(__name__)

_CALIBRATION_PAIRS = 32
_MARGIN = 2.0  # times the rounding noise that export sees, for what another engine may show


@dataclass(frozen=True)
class Int8:
    dataset: Dataset
    accepted_loss: float = 1.0
    """In points of mAP."""
    keeps_float: bool = False
    """Whether the file holds the float graph and a calibration, and so runs in either form."""

    def for_labels(self, labels: tuple[str, ...]) -> Int8:
        if not self.dataset.used_labels:
            raise DatasetError("--int8 needs pairs with boxes, to measure what quantising costs")
        return replace(self, dataset=self.dataset.in_terms_of(labels))


def quantised(model: onnx.ModelProto, metadata: Metadata, settings: Int8) -> ModelFile:
    dataset, spec, probe = settings.dataset, metadata.description.input, metadata.probe
    log.info("Scoring FP32")
    exact = pack(model, metadata)
    before = _found(exact, dataset, "fp32")

    log.info("Calibrating")
    chosen = dataset.examples[:: max(1, len(dataset.examples) // _CALIBRATION_PAIRS)]
    pairs = (prepare(example.rgb, example.ir, spec, dataset.profile) for example in chosen)
    calibration = calibrate(widen_weights(exact.graph()), ((p.rgb, p.ir) for p in pairs))
    metadata = metadata.model_copy(update={"calibration": calibration})
    # One value rounded the other way sends INT8 engines apart, about as far as each is from FP32.
    answer = run_graph(pack(model, metadata).in_int8().graph(), *probe.frames())
    tolerance = max(_MARGIN * deviation(answer, probe.answer()), probe.tolerances["bf16"])
    probe = probe.model_copy(update={"tolerances": probe.tolerances | {"int8": tolerance}})
    calibrated = pack(model, metadata.model_copy(update={"probe": probe}))
    packed = calibrated if settings.keeps_float else calibrated.in_int8()

    log.info("Scoring INT8")
    after = _found(packed, dataset, "int8")
    full, reduced = (score(dataset, found).summary()["mAP"] for found in (before, after))
    low, high = loss_interval(dataset, before, after) if full > 0 else (0.0, 0.0)
    verdict = (
        f"mAP is {full:.2f} in FP32 and {reduced:.2f} in INT8: a loss of {full - reduced:.2f} "
        f"(95% interval {low:.2f} to {high:.2f})"
    )
    if full - reduced > settings.accepted_loss:
        raise ModelError(f"{verdict}. To write the file anyway, raise --accept-loss")
    log.info("%s", verdict)
    return packed


def _found(model: ModelFile, dataset: Dataset, precision: Precision) -> list[Found]:
    return find_all(local(Detector(load_model(model, "openvino", precision))), dataset)
