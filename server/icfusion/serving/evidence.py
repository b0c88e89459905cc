"""The files that show an alarm's pair: a picture for people, and the clean frames."""

import io
from collections.abc import Buffer
from contextlib import suppress

import cv2
import numpy as np
import simplejpeg
from PIL import Image

from icfusion.alarms import Evidence
from icfusion.drawing import draw, side_by_side
from icfusion.errors import InputError
from icfusion.frames import FrameInput, Profile, open_frame
from icfusion.frames.names import Sensor
from icfusion.frames.viewing import picture_of
from icfusion.results import Result

_PICTURE_QUALITY, _FRAME_QUALITY = 80, 95
_PLAIN_SIZE = 640, 480


def evidence_of(
    rgb: FrameInput | None, ir: FrameInput | None, profile: Profile, result: Result | None
) -> Evidence:
    if result:
        picture = draw(result, rgb, ir, profile)
    else:
        picture = side_by_side([_plain(rgb, "rgb", profile), _plain(ir, "ir", profile)])
    return Evidence(
        simplejpeg.encode_jpeg(np.asarray(picture), _PICTURE_QUALITY, colorsubsampling="420"),
        _as_file(rgb, "rgb"),
        _as_file(ir, "ir"),
        result.model_dump_json().encode() if result else None,
    )


def _plain(frame: FrameInput | None, sensor: Sensor, profile: Profile) -> Image.Image:
    with suppress(InputError):  # a blank frame
        if frame is not None:
            return Image.fromarray(picture_of(frame, sensor, _PLAIN_SIZE[0], profile))
    return Image.new("RGB", _PLAIN_SIZE)


def _as_file(frame: FrameInput | None, sensor: Sensor) -> bytes | None:
    """A file stays as it came. Thermal pixels lose nothing, since they may be temperatures."""
    if frame is None:
        return None
    if isinstance(frame, Buffer) and not isinstance(frame, np.ndarray):
        return bytes(frame)
    pixels = np.ascontiguousarray(open_frame(frame, sensor).pixels())
    if pixels.ndim == 2 and pixels.dtype in (np.uint8, np.uint16):
        return cv2.imencode(".png", pixels)[1].tobytes()
    if pixels.dtype == np.uint8:
        return bytes(simplejpeg.encode_jpeg(pixels, _FRAME_QUALITY))
    np.save(file := io.BytesIO(), pixels)
    return file.getvalue()
