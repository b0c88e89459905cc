"""Frames of any kind, as pictures for the web page."""

from contextlib import suppress

import numpy as np
import pybase64
import simplejpeg
from pydantic import BaseModel, Field

from icfusion.errors import InputError
from icfusion.frames import FrameInput, Profile, open_frame
from icfusion.frames.alignment import align
from icfusion.frames.decode import Picture
from icfusion.frames.geometry import scaling, warp
from icfusion.frames.names import Sensor
from icfusion.frames.viewing import picture_of
from icfusion.results import Event, Result

_WIDTH = 640


class Pictures(BaseModel):
    """JPEG data URLs. A sensor that gave nothing to see has none."""

    rgb: str | None = None
    ir: str | None = None
    overlay: str | None = Field(
        default=None, description="Thermal as the profile lays it over RGB, drift left in."
    )


class LiveView(BaseModel):
    result: Event
    pictures: Pictures


class View(BaseModel):
    result: Result
    pictures: Pictures


def pictures_of(
    rgb: FrameInput | None, ir: FrameInput | None, profile: Profile, overlay: bool = False
) -> Pictures:
    sources: dict[Sensor, FrameInput | None] = {"rgb": rgb, "ir": ir}
    pictures: dict[str, Picture] = {}
    for sensor, source in sources.items():
        with suppress(InputError):  # a blank frame, which the result reports
            if source is not None:
                pictures[sensor] = picture_of(source, sensor, _WIDTH, profile)
    if overlay and rgb is not None and ir is not None and len(pictures) == 2:
        alignment = align(open_frame(rgb, "rgb").size, open_frame(ir, "ir").size, profile)
        to_ir = scaling((1, 1), pictures["ir"].shape[::-1]) @ np.linalg.inv(alignment.ir_onto_rgb())
        pictures["overlay"] = warp(pictures["ir"], to_ir, (_WIDTH, len(pictures["rgb"])))
    return Pictures(**{name: _data_url(picture) for name, picture in pictures.items()})


def _data_url(picture: Picture) -> str:
    colours = "RGB" if picture.ndim == 3 else "GRAY"
    file = simplejpeg.encode_jpeg(np.ascontiguousarray(np.atleast_3d(picture)), 80, colours)
    return f"data:image/jpeg;base64,{pybase64.b64encode_as_string(file)}"
