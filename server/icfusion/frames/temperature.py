"""Temperatures: the units that radiometric cameras send, and FLIR's radiometric JPEG."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Pixels, open_frame
from icfusion.frames.geometry import Region

Unit = Literal["celsius", "fahrenheit", "kelvin", "decikelvin", "centikelvin"]

_RECORD_HEADER = 32
_MOST_RAW_PIXELS = 4_000_000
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
        return self.peak_celsius_among(np.s_[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)])

    def peak_celsius_among(self, pixels: NDArray[np.bool_] | tuple[slice, ...]) -> float:
        """`pixels` index `values`."""
        gain, offset = _GAIN_AND_OFFSET[self.unit]
        return round(float(self.values[pixels].max()) * gain + offset, 2)


def flir_celsius(file: bytes) -> NDArray[np.float64]:
    """The raw layer of a radiometric JPEG. Raises ImportError without the `radiometric` extra."""
    from flyr import FlyrThermogram, records, thermal

    # Not `flyr.unpack`, which also decodes the embedded photograph, and checks no sizes.
    stream = records.extract_flir_app1(io.BytesIO(file))
    found = records.parse_flir_records(stream)
    raw, camera = (found[records.RecordIndex[name].value] for name in ("RAW_DATA", "CAMERA_INFO"))
    layer = stream.getvalue()[raw[2] + _RECORD_HEADER : raw[2] + raw[3]]
    is_png = layer.startswith(b"\x89PNG")
    if (math.prod(open_frame(layer, "ir").size) if is_png else len(layer) // 2) > _MOST_RAW_PIXELS:
        raise ValueError("the raw layer is larger than any thermal sensor")
    values = thermal.parse_raw_data(stream, raw)[2]
    with np.errstate(all="ignore"):  # pixels outside the calibrated range become NaN
        return np.asarray(FlyrThermogram(values, thermal.parse_camera_info(stream, camera)).celsius)
