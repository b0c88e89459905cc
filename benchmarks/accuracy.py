"""The model card's figures, through /detect: python -m benchmarks.accuracy [MODEL.onnx]"""

import sys
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.common import LABELS, ROAD_VAL, print_table
from icfusion_client import Client
from icfusion_model.data.reader import FOR_SCORING, Reader
from icfusion_model.evaluation import find_all
from icfusion_model.metrics import loss_interval, score
from tests.support import SHARED, iou, serving


def with_thermal(detect, change):
    return lambda rgb, ir: detect(rgb, change(cv2.imread(str(ir), cv2.IMREAD_GRAYSCALE)))


def shifted(x, y):
    matrix = np.float32([[1, 0, x], [0, 1, y]])
    return lambda ir: cv2.warpAffine(ir, matrix, ir.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def boxes_and_doubles(found, threshold):
    """A box is a double if a better one of its class overlaps it by half."""
    boxes = doubles = 0
    for corners, classes, scores in found:
        kept = np.flatnonzero(scores >= threshold)
        boxes += len(kept)
        doubles += sum(
            any(classes[a] == classes[b] and iou(corners[a], corners[b]) > 0.5 for a in kept[:b])
            for b in kept
        )
    return f"{boxes}, {doubles}"


def main(client, exact):
    def detect(rgb, ir):
        return client.detect(rgb, ir, threshold=0)

    reader, threshold = Reader(), client.model()["threshold"]
    val = reader.read(ROAD_VAL, FOR_SCORING)
    merged = val.completed_by(
        reader.read(ROAD_VAL, FOR_SCORING, SHARED / "data/second_labels/val.json")
    )
    others = reader.read(SHARED / "data/other_cameras", FOR_SCORING).in_terms_of(LABELS)
    both = find_all(detect, val)

    def named(ending):
        rows = [n for n, example in enumerate(val.examples) if example.name.endswith(ending)]
        return replace(val, examples=[val.examples[n] for n in rows]), [both[n] for n in rows]

    cases = {
        "given labels": (val, both),
        "both labellings merged": (merged, both),
        "day": named("D"),
        "night": named("N"),
        "thermal alone": (val, find_all(detect, val, ["ir"])),
        "RGB alone": (val, find_all(detect, val, ["rgb"])),
        "undeclared black-hot": (val, find_all(with_thermal(detect, np.invert), val)),
        "thermal 8 px to the right": (val, find_all(with_thermal(detect, shifted(8, 0)), val)),
        "thermal 8 px to the left": (val, find_all(with_thermal(detect, shifted(-8, 0)), val)),
        "thermal 8 px down": (val, find_all(with_thermal(detect, shifted(0, 8)), val)),
        "thermal at 160x120": (
            val,
            find_all(
                with_thermal(
                    detect, lambda ir: cv2.resize(ir, (160, 120), interpolation=cv2.INTER_AREA)
                ),
                val,
            ),
        ),
        "other cameras": (others, find_all(detect, others)),
    }
    rows = []
    for name, (dataset, found) in cases.items():
        metrics = score(dataset, found)
        by_class = [metrics.summary(n)["mAP50"] if n in metrics.labels else "" for n in LABELS]
        total = metrics.summary()
        rows.append(
            [name, total["mAP50"], total["mAP"], *by_class, boxes_and_doubles(found, threshold)]
        )
    print_table(["", "mAP50", "mAP", *LABELS, f"boxes at {threshold}, doubled"], rows)

    in_fp32 = find_all(lambda rgb, ir: exact.detect(rgb, ir, threshold=0), val)
    loss = score(val, in_fp32).summary()["mAP"] - score(val, both).summary()["mAP"]
    interval = loss_interval(val, in_fp32, both)
    print(f"{client.model()['precision']} loses {loss:.2f} mAP; 95% interval {interval}")


if __name__ == "__main__":
    model = ["--model", *sys.argv[1:]] if sys.argv[1:] else []
    with serving(*model) as default, serving(*model, "--precision", "fp32") as fp32:
        main(Client(default.url), Client(fp32.url))
