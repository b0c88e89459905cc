"""Scoring whatever detects: a checkpoint, a model file on any back end, or a running server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from tqdm import tqdm

from icfusion import Detector, Result
from icfusion.errors import DatasetError, InputError
from icfusion.frames import Profile
from icfusion.options import Options
from icfusion.runtime.loading import LoadedModel
from icfusion_model.data.dataset import Dataset, Encoded
from icfusion_model.metrics import Found, Metrics, score

Detect = Callable[[Encoded | None, Encoded | None], Result]
"""For scoring, it gives every query of a pair, whatever its score."""


def local(detector: Detector) -> Detect:
    return partial(detector.detect, threshold=0)


def with_profile(model: LoadedModel, profile: Profile, threshold: float = 0) -> Detect:
    """A camera's profile without its state over time, since a data set is no time series."""
    detector = Detector(model, cameras={"camera": profile})
    options = Options(threshold=threshold, camera="camera", stateless=True)
    return lambda rgb, ir: detector.submit(rgb, ir, options).result()


def find_all(
    detect: Detect, dataset: Dataset, sensors: Sequence[str] = ("rgb", "ir")
) -> list[Found]:
    """`dataset` has the detector's labels."""
    found = []
    for example in tqdm(dataset.examples, " + ".join(sensors), leave=False, disable=None):
        try:
            result = detect(
                example.rgb if "rgb" in sensors else None, example.ir if "ir" in sensors else None
            )
        except InputError as error:
            if len(sensors) == 1 and error.cause.startswith("no usable frame"):
                found.append(Found(np.zeros((0, 4)), np.zeros(0, np.int64), np.zeros(0)))
                continue
            raise DatasetError(f"{example.name}: {error}") from error
        frame = result.sensors["rgb" if "rgb" in sensors and example.rgb else "ir"]
        corners = np.reshape([hit.box for hit in result.detections], (-1, 4))
        found.append(
            Found(
                corners / np.array([frame.width, frame.height] * 2),
                np.array([hit.class_id for hit in result.detections], np.int64),
                np.array([hit.score for hit in result.detections]),
            )
        )
    return found


@dataclass(frozen=True)
class Evaluation:
    dataset: Dataset
    found: list[Found]
    metrics: Metrics
    alone: dict[str, Metrics]
    """For each sensor that the model can use alone."""

    def table(self) -> dict[str, dict[str, float]]:
        classes = {f"class {label}": self.metrics.summary(label) for label in self.metrics.labels}
        sensors = {f"{sensor} alone": metrics.summary() for sensor, metrics in self.alone.items()}
        return {"all": self.metrics.summary(), **classes, **sensors}


def evaluate(detect: Detect, dataset: Dataset, alone: Sequence[str] = ()) -> Evaluation:
    if not dataset.used_labels:
        raise DatasetError("the data has no boxes to score against")
    found = find_all(detect, dataset)
    single = {sensor: score(dataset, find_all(detect, dataset, [sensor])) for sensor in alone}
    return Evaluation(dataset, found, score(dataset, found), single)
