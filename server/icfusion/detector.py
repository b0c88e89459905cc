"""The library's face: frames in, detections out, the same way as in the server."""

import asyncio
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from datetime import datetime
from pathlib import Path
from typing import Literal

from icfusion.cameras.camera import Camera, check_classes
from icfusion.cameras.file import read_cameras_file
from icfusion.cameras.registry import Registry
from icfusion.errors import InputError
from icfusion.frames import FrameInput, Profile
from icfusion.frames.palettes import Palette
from icfusion.frames.profile import Align, Detail
from icfusion.frames.units import Unit
from icfusion.options import Options
from icfusion.results import Result, ZoneEvent
from icfusion.runtime.engine import Backend, Precision
from icfusion.runtime.loading import LoadedModel, load_model
from icfusion.serving import pipeline
from icfusion.serving.batcher import Batcher
from icfusion.serving.core import Core, Snapshot
from icfusion.serving.model_info import ModelInfo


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
        listed = None if cameras is None else {n: Camera.of(each) for n, each in cameras.items()}
        if not isinstance(model, LoadedModel | list):
            model = load_model(None if model is None else Path(model), backend, precision, device)
        replicas = model if isinstance(model, list) else [model]
        self.model, self.labels = replicas[0], replicas[0].description.labels
        check_classes(listed or {}, self.labels)

        batcher = Batcher()
        batcher.serve(replicas)
        self._core = Core(Registry(listed), batcher)
        self._core.snapshot = Snapshot(ModelInfo.of(replicas), listed)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=_run, args=[self._loop, batcher], daemon=True).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)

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
        detail: Detail | None = None,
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
            "align": align, "detail": detail, "unit": unit, "frame_id": frame_id,
            "captured_at": captured_at,
        }  # fmt: skip
        return self.submit(rgb, ir, Options.parse(given), bgr=channel_order == "bgr").result()

    def submit(
        self, rgb: FrameInput | None, ir: FrameInput | None, options: Options, *, bgr: bool = False
    ) -> Future[Result]:
        """As `detect`, without waiting. A camera's pairs count in the order of these calls."""
        pair = pipeline.Pair(rgb, ir, options, bgr=bgr)
        return asyncio.run_coroutine_threadsafe(self._detect(pair), self._loop)

    def end(self, camera: str) -> list[ZoneEvent]:
        """For the end of a recording: a `leave` for everyone who is still in one of its zones."""
        return asyncio.run_coroutine_threadsafe(self._end(camera), self._loop).result()

    def profile_for(self, options: Options) -> Profile:
        return self._core.snapshot.profile_for(options)

    async def _end(self, camera: str) -> list[ZoneEvent]:
        state = self._core.cameras.listed.get(camera)
        return state.scene.close("stopped") if state else []

    async def _detect(self, pair: pipeline.Pair) -> Result:
        return (await pipeline.detect(self._core, pair)).result()


def _run(loop: asyncio.AbstractEventLoop, batcher: Batcher) -> None:
    loop.run_forever()
    batcher.close()
    loop.close()
