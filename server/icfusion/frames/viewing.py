"""One sensor's whole frame as an 8-bit picture, for people to look at and for calibration."""

import numpy as np

from icfusion.frames.alignment import align
from icfusion.frames.decode import FrameInput, Picture, open_frame
from icfusion.frames.names import Sensor
from icfusion.frames.prepare import prepare
from icfusion.frames.profile import Profile
from icfusion.frames.spec import InputSpec

_MOST_HEIGHT_IN_WIDTHS = 4
_THERMAL_KEYS = {"palette", "range", "crop", "ir_size"}


def picture_of(
    source: FrameInput, sensor: Sensor, width: int, profile: Profile | None = None
) -> Picture:
    """In the frame's own shape. Thermal is scaled as for the network, and black beyond its crop."""
    frame = open_frame(source, sensor)
    height = min(
        max(1, round(width * frame.size[1] / frame.size[0])), _MOST_HEIGHT_IN_WIDTHS * width
    )
    if sensor == "rgb":
        return prepare(frame, None, _spec(width, height)).rgb
    tones = Profile(**profile.model_dump(include=_THERMAL_KEYS)) if profile else Profile()
    placement = align(None, frame.size, tones).ir
    assert placement is not None
    picture = np.zeros((height, width), np.uint8)
    used = placement.cropped(picture)
    used[:] = prepare(None, frame, _spec(*used.shape[::-1]), tones).ir
    return picture


def _spec(width: int, height: int) -> InputSpec:
    return InputSpec.model_construct(width=width, height=height, optional_sensors=("rgb", "ir"))
