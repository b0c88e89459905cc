"""What a person says of a frame: which boxes are right, which are false, and what was missed."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field

from icfusion._values import Value
from icfusion.alarms import Evidence, Id
from icfusion.frames import Profile
from icfusion.options import Name
from icfusion.results import Box, Result


def _is_in_the_frame(corners: Box) -> Box:
    x1, y1, x2, y2 = corners
    if not (0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1):
        raise ValueError("expected x1, y1, x2, y2 around an area, as fractions of the frame")
    return corners


class Mark(Value):
    label: Name
    corners: Annotated[Box, AfterValidator(_is_in_the_frame)] = Field(
        description="As fractions of the RGB frame, or of the thermal one if that is alone."
    )
    verdict: Literal["right", "false"] | None = Field(
        default=None, description="Null if nobody has checked it."
    )
    track_id: Id | None = Field(default=None, description="Null if a person drew it.")


class Review(BaseModel):
    id: int = Field(description="Alarms of one pair share a review, which has the first one's id.")
    camera: str
    time: datetime
    captured_at: str | None
    marks: list[Mark]
    revision: int = Field(default=0, description="It counts the saves, so 0 is not yet saved.")


class Marking(Value):
    marks: list[Mark] = Field(max_length=500)
    revision: Id = Field(description="The one that was read. If it is no longer, a 412.")


class ReviewPage(BaseModel):
    reviews: list[Review] = Field(description="Newest first.")
    total: int
    next: int | None = Field(description="If there are more, give this as `before`.")


class ReviewedFrames(NamedTuple):
    """As files. A sensor that was blank or frozen has none."""

    rgb: bytes | None
    ir: bytes | None
    profile: Profile
    """The camera's, when the review was first saved."""


def unchecked(
    id: int, camera: str, time: datetime, evidence: Evidence, profile: Profile
) -> tuple[Review, ReviewedFrames]:
    """A pair with the model's boxes, for a person to judge. `evidence` must have a result."""
    result = Result.model_validate_json(evidence.result or b"")
    has_rgb, has_ir = (result.sensors[sensor].status == "ok" for sensor in ("rgb", "ir"))
    frame = result.sensors["rgb" if has_rgb else "ir"]
    width, height = frame.width or 1, frame.height or 1
    marks = [
        Mark(
            label=hit.label,
            corners=(box[0] / width, box[1] / height, box[2] / width, box[3] / height),
            track_id=hit.track_id,
        )
        for hit in result.detections
        if (box := hit.box if has_rgb else hit.ir_box) and box[0] < box[2] and box[1] < box[3]
    ]
    frames = ReviewedFrames(
        evidence.rgb if has_rgb else None,
        evidence.ir if has_ir else None,
        Profile(**{key: getattr(profile, key) for key in Profile.model_fields}),
    )
    review = Review(id=id, camera=camera, time=time, captured_at=result.captured_at, marks=marks)
    return review, frames
