"""What a model says about itself, in a checkpoint and in a model file alike."""

from typing import Annotated

from pydantic import AfterValidator, Field

from icfusion._values import Value
from icfusion.frames.spec import InputSpec


def _checked(labels: tuple[str, ...]) -> tuple[str, ...]:
    for label in labels:
        if not label or label != label.strip() or "," in label or not label.isprintable():
            raise ValueError(f"{label!r} is empty, or has a comma, a line break or outer spaces")
    if len(set(labels)) < len(labels):
        raise ValueError("two classes have the same label")
    return labels


class Description(Value):
    name: str
    labels: Annotated[tuple[str, ...], Field(min_length=1), AfterValidator(_checked)]
    input: InputSpec
    threshold: float = Field(default=0.5, ge=0, le=1)
    provenance: dict[str, str] = Field(default_factory=dict)
