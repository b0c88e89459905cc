"""What a radiometric camera's numbers measure."""

import re
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

ABSOLUTE_ZERO = -273.15


class Scale(NamedTuple):
    """Celsius is `step` times a value, plus `zero`."""

    step: float
    zero: float

    def celsius(self, value: float) -> float:
        return value * self.step + self.zero


_NAMED = {
    "celsius": Scale(1.0, 0.0),
    "fahrenheit": Scale(5 / 9, -160 / 9),
    "kelvin": Scale(1.0, ABSOLUTE_ZERO),
    "decikelvin": Scale(0.1, ABSOLUTE_ZERO),
    "centikelvin": Scale(0.01, ABSOLUTE_ZERO),
}
_NUMBER = r"\d{1,9}(?:\.\d{1,20})?"
_FORM = re.compile(
    rf"(?:(?P<times>{_NUMBER})(?:/(?P<over>{_NUMBER}))? ?)?(?P<name>{'|'.join(_NAMED)})"
    rf"(?: from (?P<start>-?{_NUMBER}))?"
)


@lru_cache(maxsize=64)
def scale_of(unit: str) -> Scale:
    """`0.1 celsius from -100` counts tenths of a degree, and its 0 is -100 degrees Celsius."""
    form = _FORM.fullmatch(unit)
    times, over = (float(form[part] or 1) for part in ("times", "over")) if form else (0, 0)
    if not (form and times and over):
        raise ValueError(
            f"expected one of {', '.join(_NAMED)}; or a step, as in '1/64 kelvin' or "
            "'0.1 celsius'; or a step and what 0 stands for, as in '0.1 celsius from -100'"
        )
    named = _NAMED[form["name"]]
    return Scale(named.step * times / over, named.celsius(float(form["start"] or 0)))


def _known(unit: str) -> str:
    scale_of(unit)
    return unit


Unit = Annotated[str, AfterValidator(_known)]
