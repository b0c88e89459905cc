"""One sensor's whole frame as an 8-bit picture, for people to look at and for calibration."""

from icfusion.frames.decode import FrameInput, Picture, open_frame
from icfusion.frames.names import Sensor
from icfusion.frames.prepare import prepare
from icfusion.frames.profile import Profile
from icfusion.frames.spec import InputSpec


def picture_of(
    source: FrameInput, sensor: Sensor, width: int, profile: Profile | None = None
) -> Picture:
    """In the frame's own shape, uncropped. Thermal is scaled as it is for the network."""
    frame = open_frame(source, sensor)
    height = min(max(1, round(width * frame.size[1] / frame.size[0])), 4 * width)
    spec = InputSpec.model_construct(width=width, height=height, optional_sensors=("rgb", "ir"))
    tones = Profile(palette=profile.palette, range=profile.range) if profile else Profile()
    if sensor == "rgb":
        return prepare(frame, None, spec).rgb
    return prepare(None, frame, spec, tones).ir
