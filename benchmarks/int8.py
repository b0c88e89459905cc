"""What INT8 costs the starter: python -m benchmarks.int8"""

from functools import partial

from benchmarks.common import LABELS, ROAD_VAL, interleaved, print_table
from icfusion import Detector
from icfusion_model.data.reader import FOR_SCORING, Reader
from icfusion_model.evaluation import find_all, local
from icfusion_model.metrics import loss_interval, score
from tests.support import SHARED


def main():
    detectors = {precision: Detector(precision=precision) for precision in ("fp32", "int8")}
    rows = []
    for folder in (ROAD_VAL, SHARED / "data/other_cameras"):
        dataset = Reader().read(folder, FOR_SCORING).in_terms_of(LABELS)
        found = [find_all(local(detector), dataset) for detector in detectors.values()]
        full, reduced = (score(dataset, each).summary()["mAP"] for each in found)
        low, high = loss_interval(dataset, *found)
        rows.append([folder.name, full, full - reduced, f"{low:.2f} to {high:.2f}"])
    print_table(["", "mAP in FP32", "lost in INT8", "95% interval"], rows)

    frames = [frame[:1] for frame in detectors["fp32"].model.probe.frames()]
    engines = {name: partial(each.model.engine.run, *frames) for name, each in detectors.items()}
    print_table(["engine", "ms"], interleaved(engines, rounds=5, calls=4, pause=0.6).items())


if __name__ == "__main__":
    main()
