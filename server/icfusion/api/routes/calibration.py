"""Calibrating a live camera from the pairs that the server pulls anyway."""

import asyncio
import time
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Request
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from icfusion._values import Value
from icfusion.api.edits import NEEDS_A_KEY, json_in, taking
from icfusion.api.front import Front
from icfusion.calibration.edges import Fit
from icfusion.calibration.points import align_by_points
from icfusion.calibration.saving import profile_keys
from icfusion.calibration.scenes import LEAST_PAIRS, read_scenes
from icfusion.calibration.shots import PAIRS, Shot
from icfusion.cameras.camera import Camera
from icfusion.errors import BusyError, CalibrationError, ConflictError, InputError
from icfusion.frames import open_frame
from icfusion.frames.decode import Size
from icfusion.pictures import Pictures, pictures_of

_LONGEST_S = 60.0

_Fraction = Annotated[float, Field(ge=0, le=1)]


class Method(Value):
    points: list[tuple[_Fraction, _Fraction, _Fraction, _Fraction]] | None = Field(
        default=None,
        max_length=100,
        description="Each is one spot: x and y in RGB, then in thermal, as fractions of the "
        "frames. Without them, the fit is by the scene's outlines.",
    )
    seconds: float = Field(
        default=10, ge=1, le=_LONGEST_S, description="How long to watch the scene."
    )


class Calibration(BaseModel):
    settings: dict[str, Any] = Field(description="To save it, PATCH the camera with these.")
    ir_onto_rgb: list[list[float]] = Field(description="As in a view's pictures.")
    error_px: float = Field(description="How far the evidence typically is from the fit.")


def add_routes(app: FastAPI, front: Front) -> None:
    watching = asyncio.Lock()

    def camera_named(name: str) -> Camera:
        return front.core.snapshot.listed(name) or Camera()

    async def shot_of(name: str) -> Shot:
        pair = await front.site.newest_pair(name)
        if pair.rgb is None or pair.ir is None:
            raise ConflictError("camera", "calibrating needs frames from both sensors")
        return Shot(f"pair {pair.options.frame_id}", pair.rgb, pair.ir)

    def shots_of(name: str, seconds: float, loop: asyncio.AbstractEventLoop) -> Iterator[Shot]:
        """One at a time, so that only their small pictures are kept. A slow camera gets longer."""
        began, seen = time.monotonic(), set[str]()
        while time.monotonic() - began < (seconds if len(seen) >= LEAST_PAIRS else _LONGEST_S):
            shot = asyncio.run_coroutine_threadsafe(shot_of(name), loop).result(_LONGEST_S)
            if shot.name not in seen:
                seen.add(shot.name)
                yield shot
            time.sleep(seconds / PAIRS)

    async def by_outlines(name: str, seconds: float) -> tuple[Fit, Size, Size]:
        if watching.locked():
            raise BusyError("another camera is being calibrated")
        async with watching:
            shots = shots_of(name, seconds, asyncio.get_running_loop())
            scenes = await asyncio.to_thread(read_scenes, shots, camera_named(name))
            return await asyncio.to_thread(scenes.align), scenes.rgb_size, scenes.ir_size

    async def by_points(name: str, fractions: NDArray[np.float64]) -> tuple[Fit, Size, Size]:
        shot = await shot_of(name)
        rgb_size, ir_size = open_frame(shot.rgb, "rgb").size, open_frame(shot.ir, "ir").size
        fit = align_by_points(fractions * [*rgb_size, *ir_size], rgb_size, ir_size)
        return fit, rgb_size, ir_size

    @app.get("/cameras/{name:path}/still")
    async def still(name: str) -> Pictures:
        """The newest pair, even if it could not be used for detection."""
        pair = await front.site.newest_pair(name)
        return await front.core.compute_on_frames(
            pictures_of, pair.rgb, pair.ir, camera_named(name)
        )

    @app.post(
        "/cameras/{name:path}/calibration", dependencies=NEEDS_A_KEY, openapi_extra=taking(Method)
    )
    async def calibration(name: str, request: Request) -> Calibration:
        """Find where the thermal view lies in the RGB view. Nothing is saved."""
        method = await json_in(front, request, Method)
        try:
            fit, rgb_size, ir_size = await (
                by_outlines(name, method.seconds)
                if method.points is None
                else by_points(name, np.reshape(method.points, (-1, 4)))
            )
        except CalibrationError as error:
            raise InputError("camera", str(error)) from error
        camera = camera_named(name)
        keys = profile_keys(camera, fit.ir_to_rgb, rgb_size, ir_size)
        fitted = camera.model_copy(update={key: tuple(value) for key, value in keys.items()})
        return Calibration(
            settings=keys,
            ir_onto_rgb=fitted.ir_onto_rgb(rgb_size, ir_size).tolist(),
            error_px=round(fit.error, 1),
        )
