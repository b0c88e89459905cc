"""Frames in, detections out. The server and the command line both call this."""

import os
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from icfusion._budget import ByteBudget
from icfusion._values import explain
from icfusion.errors import BackendError, ConfigError, InputError, UnknownCameraError
from icfusion.frames import Pair, Profile, Source, load_cameras, open_frame, prepare
from icfusion.frames.alignment import Placement
from icfusion.frames.memory import Memories
from icfusion.frames.palettes import Palette
from icfusion.frames.profile import Align
from icfusion.frames.temperature import Unit
from icfusion.options import Options
from icfusion.results import Box, Detection, ModelName, Result, Sensor
from icfusion.runtime.engine import Backend, Precision
from icfusion.runtime.loading import LoadedModel, load_model

DECODED_BYTES = 1 << 30
"""What frames may take up, all together, between their decoding and their shrinking."""

_WORKING_COPIES = 4
_NO_PROFILE = Profile()


@dataclass(frozen=True)
class Job:
    """A pair that is ready for the network."""

    pair: Pair
    options: Options
    profile: Profile
    started: float
    prepared: float


class Detector:
    """Finds objects in RGB + thermal pairs. Threads may share one.

    `model` is a model file; by default, the starter. `cameras` is a cameras file.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | LoadedModel | None = None,
        *,
        backend: Backend = "auto",
        precision: Precision = "auto",
        device: str | None = None,
        cameras: str | os.PathLike[str] | Mapping[str, Profile] | None = None,
    ) -> None:
        if isinstance(cameras, str | os.PathLike):
            cameras = load_cameras(Path(cameras))
        if not isinstance(model, LoadedModel):
            model = load_model(None if model is None else Path(model), backend, precision, device)
        self.model, self.cameras = model, cameras
        self.labels = model.description.labels
        for name, profile in (cameras or {}).items():
            if problem := self._unknown_classes(profile):
                raise ConfigError(f"cameras.{name}.classes: {problem}")
        self._name = ModelName(name=model.description.name, id=model.id)
        self._memories = Memories()
        self._budget = ByteBudget(DECODED_BYTES)
        self._engine_lock = threading.Lock()

    def detect(
        self,
        rgb: Source | None = None,
        ir: Source | None = None,
        *,
        threshold: float | None = None,
        classes: Sequence[str] | str | None = None,
        camera: str | None = None,
        palette: Palette | None = None,
        align: Align | None = None,
        unit: Unit | None = None,
        frame_id: str | int | None = None,
        captured_at: str | float | datetime | None = None,
        channel_order: Literal["rgb", "bgr"] = "rgb",
    ) -> Result:
        """Each frame is a path, a file's bytes, a NumPy array or a Pillow image.

        `channel_order` describes arrays: OpenCV's are `bgr`. The rest is as for `POST /detect`.
        """
        if channel_order not in ("rgb", "bgr"):
            raise InputError("channel_order", f"expected rgb or bgr, got {channel_order!r}")
        given = {
            "threshold": threshold, "classes": classes, "camera": camera, "palette": palette,
            "align": align, "unit": unit, "frame_id": frame_id, "captured_at": captured_at,
        }  # fmt: skip
        try:
            options = Options.model_validate(given)
        except ValidationError as error:
            raise InputError(*explain(error).split(": ", 1)) from error
        return self.run([self.prepare(rgb, ir, options, bgr=channel_order == "bgr")])[0]

    def prepare(
        self, rgb: Source | None, ir: Source | None, options: Options, *, bgr: bool = False
    ) -> Job:
        """The first half of `detect`. It runs in parallel, and raises all of a caller's errors."""
        started = time.perf_counter()
        profile = self.profile_for(options)
        frames = [
            None if source is None else open_frame(source, field, bgr=bgr)
            for field, source in (("rgb", rgb), ("ir", ir))
        ]
        memory = self._memories.of(options.camera) if options.camera else None
        decoded = sum(f.size[0] * f.size[1] * f.bytes_per_pixel for f in frames if f)
        with self._budget.spending(_WORKING_COPIES * decoded):
            spec = self.model.description.input
            pair = prepare(frames[0], frames[1], spec, profile, memory, options.stamp())
        return Job(pair, options, profile, started, time.perf_counter())

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """The second half: one pass of the network, for up to `max_batch` pairs."""
        rgb, ir = _stacked([job.pair.rgb for job in jobs]), _stacked([job.pair.ir for job in jobs])
        with self._engine_lock:
            began = time.perf_counter()
            scores, boxes = self.model.engine.run(rgb, ir)
            ended = time.perf_counter()
        # NaN passes no threshold, so it would look like an empty scene.
        if not (np.isfinite(scores).all() and np.isfinite(boxes).all()):
            raise BackendError(f"{self.model.choice} overflowed. Try --precision fp32")
        return [
            self._result(job, self._detections(job, scores[slot], boxes[slot]), began, ended)
            for slot, job in enumerate(jobs)
        ]

    @property
    def max_batch(self) -> int:
        return self.model.engine.batch_sizes[-1]

    def profile_for(self, options: Options) -> Profile:
        profile = _NO_PROFILE
        if options.camera and self.cameras is not None:
            if options.camera not in self.cameras:
                raise UnknownCameraError("camera", f"the cameras file has no {options.camera!r}")
            profile = self.cameras[options.camera]
        profile = options.over(profile)
        if problem := self._unknown_classes(profile):
            raise InputError("classes", problem)
        return profile

    def _unknown_classes(self, profile: Profile) -> str | None:
        unknown = [name for name in profile.classes or () if name not in self.labels]
        return f"{unknown[0]!r} is not one of {', '.join(self.labels)}" if unknown else None

    def _detections(
        self, job: Job, scores: NDArray[np.float32], boxes: NDArray[np.float32]
    ) -> list[Detection]:
        pair, profile = job.pair, job.profile
        threshold = (
            self.model.description.threshold if profile.threshold is None else profile.threshold
        )
        classes, best = scores.argmax(axis=1), scores.max(axis=1).astype(np.float64).round(6)
        keep = best >= threshold
        if profile.classes is not None:
            keep &= np.isin(classes, [self.labels.index(name) for name in profile.classes])
        order = np.flatnonzero(keep)[np.argsort(-best[keep], kind="stable")]

        boxes = boxes[order].clip(0, 1)
        main = pair.alignment.rgb or pair.alignment.ir
        assert main is not None
        thermal = pair.alignment.ir if pair.statuses["ir"] == "ok" else None
        detections = []
        for number, score, box, ir_box in zip(
            classes[order].tolist(),
            best[order].tolist(),
            main.boxes(boxes).round(2).tolist(),
            _seen_boxes(thermal, boxes),
            strict=True,
        ):
            peak = pair.temperatures.peak_celsius(ir_box) if ir_box and pair.temperatures else None
            detections.append(
                Detection(
                    label=self.labels[number],
                    class_id=number,
                    score=score,
                    box=box,
                    ir_box=ir_box,
                    peak_celsius=peak,
                )
            )
        return detections

    def _result(self, job: Job, detections: list[Detection], began: float, ended: float) -> Result:
        pair = job.pair
        return Result(
            detections=detections,
            sensors={
                "rgb": _sensor(pair, "rgb", pair.alignment.rgb),
                "ir": _sensor(pair, "ir", pair.alignment.ir),
            },
            alignment=pair.alignment.kind,
            warnings=list(pair.warnings),
            model=self._name,
            timing_ms={
                "decode": round(1000 * (job.prepared - job.started), 2),
                "queue": round(1000 * (began - job.prepared), 2),
                "inference": round(1000 * (ended - began), 2),
            },
            camera=job.options.camera,
            frame_id=job.options.frame_id,
            captured_at=job.options.captured_at,
        )


def _stacked(frames: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(frames[0])[None] if len(frames) == 1 else np.stack(frames)


def _seen_boxes(thermal: Placement | None, boxes: NDArray[np.float32]) -> list[Box | None]:
    if thermal is None:
        return [None] * len(boxes)
    whole_view = thermal.homography is None
    return [
        (x1, y1, x2, y2) if whole_view or (x2 > x1 and y2 > y1) else None
        for x1, y1, x2, y2 in thermal.boxes(boxes).round(2).tolist()
    ]


def _sensor(pair: Pair, name: str, placement: Placement | None) -> Sensor:
    width, height = placement.size if placement else (None, None)
    return Sensor(status=pair.statuses[name], width=width, height=height)
