"""From bytes to an aligned, scaled pair: decoding, false colour, sensor health, camera profiles."""

from icfusion.frames.decode import Frame, FrameInput, open_frame
from icfusion.frames.prepare import Pair, prepare
from icfusion.frames.profile import Profile
from icfusion.frames.spec import InputSpec

__all__ = [
    "Frame",
    "FrameInput",
    "InputSpec",
    "Pair",
    "Profile",
    "open_frame",
    "prepare",
]
