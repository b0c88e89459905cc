"""Testing a camera's addresses before they are saved."""

import asyncio
from pathlib import Path

from fastapi import FastAPI, Request
from pydantic import BaseModel, Field

from icfusion._extras import needing
from icfusion._values import Value
from icfusion.api.edits import NEEDS_A_KEY, check_may_open, json_in, taking
from icfusion.api.front import Front
from icfusion.cameras.camera import Address, Camera
from icfusion.errors import BusyError, ConfigError, ConflictError, InputError
from icfusion.frames.names import Sensor
from icfusion.frames.palettes import Palette
from icfusion.frames.pixels import Pixels
from icfusion.options import Options
from icfusion.pictures import Pictures, pictures_of
from icfusion.serving import pipeline

_MOST_AT_ONCE = 2  # each source holds a thread for as long as it keeps us waiting


class Addresses(Value):
    rgb_source: Address | None = None
    ir_source: Address | None = None
    palette: Palette = "auto"


class Connection(BaseModel):
    errors: dict[Sensor, str] = Field(description="Why a source gave no frame.")
    refusal: str | None = Field(description="Why the frames that came cannot be used as they are.")
    pictures: Pictures


def add_routes(app: FastAPI, front: Front) -> None:
    core, folder = front.core, (front.settings.cameras or Path()).parent
    testing = asyncio.Semaphore(_MOST_AT_ONCE)

    @app.post("/settings/test", dependencies=NEEDS_A_KEY, openapi_extra=taking(Addresses))
    async def test_connection(request: Request) -> Connection:
        """Take one frame from each source, and try the pair. Nothing is saved."""
        check_may_open(front, "body")
        camera = Camera(**dict(await json_in(front, request, Addresses)))
        if not camera.sources:
            raise InputError("body", "give an rgb_source, an ir_source or both")
        if testing.locked():
            raise BusyError("other connections are being tested")
        async with testing:
            frames, errors = await _first_frames(camera, folder)

        rgb, ir, refusal = frames.get("rgb"), frames.get("ir"), None
        if not errors:
            try:
                pair = pipeline.Pair(rgb, ir, Options(palette=camera.palette), "trial")
                await pipeline.detect(core, pair)
            except InputError as error:
                refusal = str(error)
        pictures = await core.compute_on_frames(pictures_of, rgb, ir, camera)
        return Connection(errors=errors, refusal=refusal, pictures=pictures)


async def _first_frames(
    camera: Camera, folder: Path
) -> tuple[dict[Sensor, Pixels], dict[Sensor, str]]:
    try:
        with needing("video"):
            from icfusion.sources.trial import first_frame
    except ConfigError as error:
        raise ConflictError("body", str(error)) from None
    frames: dict[Sensor, Pixels] = {}
    errors: dict[Sensor, str] = {}

    async def take(sensor: Sensor) -> None:
        address = camera.sources[sensor].get_secret_value()
        try:
            frames[sensor] = await asyncio.to_thread(first_frame, address, sensor, folder)
        except InputError as error:
            errors[sensor] = error.cause

    await asyncio.gather(*map(take, camera.sources))
    return frames, errors
