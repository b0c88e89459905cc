"""The model card's figures, through /detect: python -m benchmarks.accuracy [MODEL.onnx]"""

import sys
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.common import LABELS, ROAD_VAL, print_table
from icfusion_client import Client
from icfusion_model.data.held_out import divided
from icfusion_model.data.reader import FOR_SCORING, Reader
from icfusion_model.data.sets import load_sets
from icfusion_model.evaluation import find_all
from icfusion_model.metrics import loss_interval, score
from tests.support import SHARED, iou, serving

PERSON = LABELS.index("person")
NEAR_FROM = 80  # pixels of height in a road frame, from which a person can be enlarged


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


def held_out_scenes():
    """By name, the parts of the starter's sets that it is not trained on."""
    scenes = {}
    for entry in load_sets("starter", SHARED / "data"):
        if entry.hold_out:
            dataset = Reader().read(entry.folder, FOR_SCORING).in_terms_of(LABELS)
            held = [bool(entry.hold_out.search(example.name)) for example in dataset.examples]
            scenes[entry.folder.name] = divided(dataset, held)[1]
    return scenes


def near_people(dataset):
    """For each tall person, the pair cut so that they fill 85% of its height, and their box."""
    for example in dataset.examples:
        boxes = example.corners[example.classes == PERSON] * np.tile(example.size, 2)
        for box in boxes[boxes[:, 3] - boxes[:, 1] >= NEAR_FROM]:
            zoom = max(1, 0.85 * example.size[1] / (box[3] - box[1]))
            extent = np.divide(example.size, zoom)
            start = ((box[:2] + box[2:] - extent) / 2).clip(0, example.size - extent)
            matrix = np.c_[np.eye(2), -start] * zoom
            rgb = cv2.imread(str(example.rgb), cv2.IMREAD_COLOR_RGB)
            ir = cv2.imread(str(example.ir), cv2.IMREAD_GRAYSCALE)
            frames = [cv2.warpAffine(frame, matrix, example.size) for frame in (rgb, ir)]
            yield frames, (box - np.tile(start, 2)) * zoom


def missed_and_doubled(detect, dataset):
    counts = [
        sum(hit.label == "person" and iou(hit.box, box) > 0.5 for hit in detect(*frames).detections)
        for frames, box in near_people(dataset)
    ]
    return f"of {len(counts)}, {counts.count(0)} missed and {sum(n > 1 for n in counts)} doubled"


def false_people(detect, dataset):
    """On the frames that have no person."""
    empty = [example for example in dataset.examples if PERSON not in example.classes]
    hits = [hit for example in empty for hit in detect(example.rgb, example.ir).detections]
    return f"{sum(hit.label == 'person' for hit in hits)} in {len(empty)} frames"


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
    scenes = held_out_scenes()
    negatives = scenes.pop("negatives")
    cases |= {f"{name}, held out": (part, find_all(detect, part)) for name, part in scenes.items()}
    rows = []
    for name, (dataset, found) in cases.items():
        metrics = score(dataset, found)
        by_class = [metrics.summary(n)["mAP50"] if n in metrics.labels else "" for n in LABELS]
        total = metrics.summary()
        rows.append(
            [name, total["mAP50"], total["mAP"], *by_class, boxes_and_doubles(found, threshold)]
        )
    print_table(["", "mAP50", "mAP", *LABELS, f"boxes at {threshold}, doubled"], rows)

    print("Near people:", missed_and_doubled(client.detect, val))
    print("False people on the road:", false_people(client.detect, merged))
    print("False people in held-out negatives:", false_people(client.detect, negatives))

    in_fp32 = find_all(lambda rgb, ir: exact.detect(rgb, ir, threshold=0), val)
    loss = score(val, in_fp32).summary()["mAP"] - score(val, both).summary()["mAP"]
    interval = loss_interval(val, in_fp32, both)
    print(f"{client.model()['precision']} loses {loss:.2f} mAP; 95% interval {interval}")


if __name__ == "__main__":
    model = ["--model", *sys.argv[1:]] if sys.argv[1:] else []
    with serving(*model) as default, serving(*model, "--precision", "fp32") as fp32:
        main(Client(default.url), Client(fp32.url))
