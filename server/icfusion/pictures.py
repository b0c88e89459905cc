"""Frames of any kind, as pictures for the web page."""

from contextlib import suppress

import numpy as np
import pybase64
import simplejpeg
from pydantic import BaseModel, Field

from icfusion.cameras.camera import Camera
from icfusion.errors import InputError
from icfusion.frames import FrameInput, Profile, open_frame
from icfusion.frames.alignment import align_any_shapes
from icfusion.frames.decode import Picture, Size
from icfusion.frames.geometry import Matrix, scaling, warp
from icfusion.frames.names import Sensor
from icfusion.frames.viewing import picture_of
from icfusion.results import Event, Result

_JPEG_QUALITY = 80
_WIDTHS = 640, 960
"""The least and the most. Between them, a picture is as wide as its frame."""


class Pictures(BaseModel):
    """JPEG data URLs. A sensor that gave nothing to see has none."""

    rgb: str | None = None
    ir: str | None = None
    sizes: dict[Sensor, Size] = Field(description="The frames' own widths and heights.")
    overlay: str | None = Field(
        default=None, description="Thermal as the profile lays it over RGB, drift left in."
    )
    ir_onto_rgb: list[list[float]] | None = Field(
        default=None,
        description="A 3x3 matrix, from fractions of the thermal frame to those of the RGB frame. "
        "It holds while the RGB stream is down.",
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
    sizes: dict[Sensor, Size] = {}
    for sensor, source in sources.items():
        with suppress(InputError):  # a blank frame, which the result reports
            if source is not None:
                sizes[sensor] = open_frame(source, sensor).size
                width = int(np.clip(sizes[sensor][0], *_WIDTHS))
                pictures[sensor] = picture_of(source, sensor, width, profile)
    matrix = _ir_onto_rgb(sizes.get("rgb"), sizes["ir"], profile) if "ir" in sizes else None
    if overlay and matrix is not None and len(pictures) == 2:
        to_ir = scaling((1, 1), pictures["ir"].shape[::-1]) @ np.linalg.inv(matrix)
        pictures["overlay"] = warp(pictures["ir"], to_ir, pictures["rgb"].shape[1::-1])
    urls = {name: _data_url(picture) for name, picture in pictures.items()}
    return Pictures(**urls, sizes=sizes, ir_onto_rgb=None if matrix is None else matrix.tolist())


def _ir_onto_rgb(rgb_size: Size | None, ir_size: Size, profile: Profile) -> Matrix | None:
    rgb_size = rgb_size or profile.rgb_size
    if rgb_size is None and isinstance(profile, Camera) and profile.rgb_source:
        rgb_size = ir_size  # its stream is down, and with no homography any size gives the same
    try:
        return align_any_shapes(rgb_size, ir_size, profile).ir_onto_rgb()
    except InputError:
        return None


def _data_url(picture: Picture) -> str:
    colours = "RGB" if picture.ndim == 3 else "GRAY"
    file = simplejpeg.encode_jpeg(
        np.ascontiguousarray(np.atleast_3d(picture)), _JPEG_QUALITY, colours
    )
    return f"data:image/jpeg;base64,{pybase64.b64encode_as_string(file)}"
