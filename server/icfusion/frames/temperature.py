"""Temperatures: the units that radiometric cameras send, and FLIR's radiometric JPEG."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Pixels
from icfusion.frames.geometry import Region

Unit = Literal["celsius", "fahrenheit", "kelvin", "decikelvin", "centikelvin"]

_GAIN_AND_OFFSET: dict[Unit, tuple[float, float]] = {
    "celsius": (1.0, 0.0),
    "fahrenheit": (5 / 9, -160 / 9),
    "kelvin": (1.0, -273.15),
    "decikelvin": (0.1, -273.15),
    "centikelvin": (0.01, -273.15),
}


@dataclass(frozen=True)
class Temperatures:
    values: Pixels
    unit: Unit
    region: Region
    """What `values` cover of the thermal frame, at any resolution."""

    def peak_celsius(self, box: Sequence[float]) -> float:
        start, end = np.reshape(self.region, (2, 2))
        scaled = (np.reshape(box, (2, 2)) - start) * self.values.shape[::-1] / (end - start)
        x1, y1 = np.minimum(scaled[0].round(), np.array(self.values.shape[::-1]) - 1).astype(int)
        x2, y2 = scaled[1].round().astype(int)
        gain, offset = _GAIN_AND_OFFSET[self.unit]
        peak = float(self.values[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)].max())
        return round(peak * gain + offset, 2)


def flir_celsius(file: bytes) -> NDArray[np.float64]:
    """The raw layer of a radiometric JPEG. Raises ImportError without the `radiometric` extra."""
    import flyr

    with np.errstate(all="ignore"):  # pixels outside the calibrated range become NaN
        return np.asarray(flyr.unpack(io.BytesIO(file)).celsius)
