"""What a model's weights expect of their input."""

from typing import Annotated, Literal

from pydantic import Field

from icfusion._values import Value

Side = Annotated[int, Field(ge=128, le=4096, multiple_of=32)]


class InputSpec(Value):
    """Travels with the weights, so that serving cannot prepare frames unlike training did."""

    width: Side
    height: Side
    thermal: Literal["stretch", "keep-8-bit"] = "stretch"
    """`stretch` scales every frame between `percentiles`; `keep-8-bit` only the deeper ones."""
    percentiles: tuple[float, float] = (0.5, 99.5)
    resampling: Literal["opencv", "pillow"] = "opencv"
    """The authors' weights were trained on Pillow's bilinear filter. OpenCV's is much faster."""
    realign: bool = False
    """Whether a clear, small offset between a pair's frames is taken out."""
    optional_sensors: tuple[Literal["rgb", "ir"], ...] = ()
    """The sensors that training sometimes replaced by a black frame."""
