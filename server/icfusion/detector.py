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

from icfusion.cameras.file import read_cameras_file
from icfusion.errors import BackendError, ConfigError, InputError, UnknownCameraError
from icfusion.frames import FrameInput, Pair, Profile, open_frame, prepare
from icfusion.frames.alignment import Placement
from icfusion.frames.budget import room_for
from icfusion.frames.memory import Memories
from icfusion.frames.palettes import Palette
from icfusion.frames.profile import Align
from icfusion.frames.temperature import Unit
from icfusion.options import Options
from icfusion.results import Box, Detection, ModelName, Result, SensorState
from icfusion.runtime.engine import Backend, Precision
from icfusion.runtime.loading import LoadedModel, load_model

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

    `model` is a model file; by default, the starter. It may also be one model that is already
    loaded on each of several devices. `cameras` is a cameras file.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | LoadedModel | list[LoadedModel] | None = None,
        *,
        backend: Backend = "auto",
        precision: Precision = "auto",
        device: str | None = None,
        cameras: str | os.PathLike[str] | Mapping[str, Profile] | None = None,
    ) -> None:
        if isinstance(cameras, str | os.PathLike):
            cameras = read_cameras_file(Path(cameras)).cameras
        if not isinstance(model, LoadedModel | list):
            model = load_model(None if model is None else Path(model), backend, precision, device)
        self.replicas = model if isinstance(model, list) else [model]
        self.model, self.cameras = self.replicas[0], cameras
        self.labels = self.model.description.labels
        for name, profile in (cameras or {}).items():
            if problem := self._unknown_classes(profile):
                raise ConfigError(f"cameras.{name}.classes: {problem}")
        self._name = ModelName(name=self.model.description.name, id=self.model.id)
        self._memories = Memories()
        self._engine_locks = [threading.Semaphore(each.callers) for each in self.replicas]

    def detect(
        self,
        rgb: FrameInput | None = None,
        ir: FrameInput | None = None,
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
        options = Options.parse(given)
        job = self.prepare(rgb, ir, options, self._memories, bgr=channel_order == "bgr")
        return self.run([job])[0]

    def prepare(
        self,
        rgb: FrameInput | None,
        ir: FrameInput | None,
        options: Options,
        memories: Memories | None = None,
        *,
        bgr: bool = False,
    ) -> Job:
        """The first half of `detect`. It runs in parallel, and raises all of a caller's errors."""
        started = time.perf_counter()
        profile = self.profile_for(options)
        frames = [
            None if source is None else open_frame(source, field, bgr=bgr)
            for field, source in (("rgb", rgb), ("ir", ir))
        ]
        memory = memories.of(options.camera) if options.camera and memories is not None else None
        with room_for(*frames):
            spec = self.model.description.input
            pair = prepare(frames[0], frames[1], spec, profile, memory, options.stamp())
        return Job(pair, options, profile, started, time.perf_counter())

    def run(self, jobs: Sequence[Job], replica: int = 0) -> list[Result]:
        """The second half: one pass of the network, for up to `max_batch` pairs."""
        rgb, ir = _stacked([job.pair.rgb for job in jobs]), _stacked([job.pair.ir for job in jobs])
        model = self.replicas[replica]
        with self._engine_locks[replica]:
            began = time.perf_counter()
            scores, boxes = model.engine.run(rgb, ir)
            ended = time.perf_counter()
        # NaN passes no threshold, so it would look like an empty scene.
        if not (np.isfinite(scores).all() and np.isfinite(boxes).all()):
            raise BackendError(f"{model.choice} overflowed. Try --precision fp32")
        return [
            self._result(job, self._detections(job, scores[slot], boxes[slot]), began, ended)
            for slot, job in enumerate(jobs)
        ]

    def check(self, replica: int = 0) -> None:
        """Repeat the self-check."""
        model = self.replicas[replica]
        with self._engine_locks[replica]:
            model.probe.check(model.engine, model.choice.precision)

    def threshold_of(self, profile: Profile) -> float:
        return self.model.description.threshold if profile.threshold is None else profile.threshold

    @property
    def max_batch(self) -> int:
        return min(model.engine.batch_sizes[-1] for model in self.replicas)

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
        classes, best = scores.argmax(axis=1), scores.max(axis=1).astype(np.float64).round(6)
        keep = best >= self.threshold_of(profile)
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


def _sensor(pair: Pair, name: str, placement: Placement | None) -> SensorState:
    width, height = placement.size if placement else (None, None)
    return SensorState(status=pair.statuses[name], width=width, height=height)
