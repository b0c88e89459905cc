"""What real pairs put into a graph's maps, from which INT8 takes its steps."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import onnx

from icfusion.runtime.engine import Frames
from icfusion.runtime.qdq import Calibration, MapStatistics, quantisable
from icfusion_export.running import values_of


def calibrate(model: onnx.ModelProto, pairs: Iterable[tuple[Frames, Frames]]) -> Calibration:
    names = sorted({conv.input[0] for conv in quantisable(model.graph)})
    peaks, means = defaultdict(list), defaultdict(list)
    for maps in values_of(model, names, pairs):
        for name, values in zip(names, maps, strict=True):
            peaks[name].append(np.abs(values).max(initial=1e-6))
            means[name].append(values.mean(axis=(0, 2, 3)))
    return {
        name: MapStatistics(
            peak=float(np.median(peaks[name])), channel_means=np.mean(means[name], axis=0)
        )
        for name in names
    }
