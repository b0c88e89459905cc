"""What close views find, against supervision's slicer around the same model.

python -m benchmarks.range [nine] [far] [shapes] [heights]
"""

import sys
import time
from itertools import batched

import cv2
import numpy as np

from benchmarks.common import ROAD_VAL, print_table
from icfusion import Detector
from icfusion_model.data.reader import FOR_SCORING, Reader
from tests.support import SHARED, iou

PERSON = 0
FAR = 0.05  # of the frame's height
SAME_IOU = 0.4  # far boxes are a few pixels wide, and their labels loose


def road():
    """Each pair, with the people of both labellings."""
    reader = Reader()
    second = reader.read(ROAD_VAL, FOR_SCORING, SHARED / "data/second_labels/val.json")
    for each in reader.read(ROAD_VAL, FOR_SCORING).completed_by(second).examples:
        rgb, ir = cv2.imread(str(each.rgb), cv2.IMREAD_COLOR_RGB), cv2.imread(str(each.ir), 0)
        yield rgb, ir, each.corners[each.classes == PERSON] * np.tile(each.size, 2)


def side_by_side(pairs, columns):
    """As one pair. Each thermal frame is stretched first, as it is when it comes alone."""

    def stretched(ir):
        return np.interp(ir, np.percentile(ir, [0.5, 99.5]), [0, 255]).astype(np.uint8)

    rows = list(batched(pairs, columns, strict=True))
    rgb = np.vstack([np.hstack([rgb for rgb, _, _ in row]) for row in rows])
    ir = np.vstack([np.hstack([stretched(ir) for _, ir, _ in row]) for row in rows])
    return rgb, ir, moved([people for _, _, people in pairs], columns)


def moved(boxes, columns):
    shifts = (np.tile([n % columns * 640, n // columns * 480], 2) for n in range(len(boxes)))
    return np.vstack([np.reshape(b, (-1, 4)) + by for b, by in zip(boxes, shifts, strict=True)])


def people(detector, rgb, ir, **options):
    return [hit.box for hit in detector.detect(rgb, ir, classes="person", **options).detections]


def sliced(detector, rgb, ir):
    """With its default overlap and merging, and slices of the network's own size."""
    import supervision as sv

    def find(part):
        hits = detector.detect(part[..., :3], part[..., 3], classes="person").detections
        boxes, scores = np.reshape([hit.box for hit in hits], (-1, 4)), [h.score for h in hits]
        return sv.Detections(boxes, confidence=np.array(scores), class_id=np.zeros(len(hits), int))

    spec = detector.model.description.input
    slicer = sv.InferenceSlicer(find, slice_wh=(spec.width, spec.height))
    return slicer(np.dstack([rgb, ir])).xyxy


def judged(boxes, truth):
    """Which people were found; and how many boxes were false, and how many doubled."""
    found, false, doubled = np.zeros(len(truth), bool), 0, 0
    for box in boxes:
        fits = np.array([iou(box, person) for person in truth])
        fits[fits < SAME_IOU] = 0
        if (fits * ~found).any():
            found[(fits * ~found).argmax()] = True
        elif fits.any():
            doubled += 1
        else:
            false += 1
    return found, false, doubled


def compare(title, scenes, ways, wanted):
    """`wanted` picks the people who count, from the first way's finds and the true boxes."""
    totals = {name: np.zeros(5) for name in ways}
    for scene in scenes:
        counted = None
        for name, way in ways.items():
            began = time.perf_counter()
            boxes = way(scene)
            ms = 1000 * (time.perf_counter() - began) / len(scenes)
            found, false, doubled = judged(boxes, scene[2])
            counted = wanted(found, scene[2]) if counted is None else counted
            totals[name] += (found & counted).sum(), counted.sum(), false, doubled, ms
    rows = [
        [name, f"{found:.0f} of {due:.0f}", round(false), round(doubled), round(ms)]
        for name, (found, due, false, doubled, ms) in totals.items()
    ]
    print_table([title, "found", "false", "doubled", "ms a frame"], rows)


def joined_pairs(detector, pairs, columns, rows, ways):
    groups = [g for g in batched(pairs, columns * rows, strict=False) if len(g) == columns * rows]
    scenes = [(*side_by_side(group, columns), group) for group in groups]

    def alone(scene):
        return moved([people(detector, rgb, ir) for rgb, ir, _ in scene[3]], columns)

    title = f"{columns}x{rows} pairs as one frame"
    compare(title, scenes, {"each alone": alone, **ways}, lambda found, _: found)


def nine(detector, pairs):
    joined_pairs(detector, pairs, 3, 3, usual_ways(detector))


def shapes(detector, pairs):
    """Where `auto` adds views, and just short of that."""
    ways = {name: way for name, way in usual_ways(detector).items() if "slicer" not in name}
    for columns, rows in ((2, 1), (4, 1), (1, 2), (1, 4)):
        joined_pairs(detector, pairs[::2], columns, rows, ways)


def far(detector, pairs):
    def small(_, truth):
        return truth[:, 3] - truth[:, 1] < FAR * 480

    compare("people under 5% of the height", pairs, usual_ways(detector), small)


def heights(detector, pairs):
    """The share that is found, by a person's height in the network's pixels."""
    edges, found, tall = [8, 12, 16, 20, 24, 32, 48, 400], [], []
    for shrink in (1, 2, 3):
        for group in batched(pairs, shrink**2, strict=False):
            if len(group) == shrink**2:
                rgb, ir, truth = side_by_side(group, shrink)
                found += judged(people(detector, rgb, ir), truth)[0].tolist()
                tall += ((truth[:, 3] - truth[:, 1]) / len(ir) * 384).tolist()
    everyone, hits = (np.histogram(tall, edges, weights=w)[0] for w in (None, np.int_(found)))
    print_table(
        ["pixels from", *edges[:-1]],
        [["people", *everyone], ["found", *(f"{share:.0%}" for share in hits / everyone)]],
    )


def usual_ways(detector):
    return {
        "`auto`": lambda scene: people(detector, *scene[:2]),
        "`full`": lambda scene: people(detector, *scene[:2], detail="full"),
        "supervision's slicer": lambda scene: sliced(detector, *scene[:2]),
    }


if __name__ == "__main__":
    runs = {"nine": nine, "far": far, "shapes": shapes, "heights": heights}
    for name in sys.argv[1:] or runs:
        runs[name](Detector(), list(road()))
