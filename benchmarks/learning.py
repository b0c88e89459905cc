"""A standing false alarm, learnt away on a running server, and what that costs in other scenes.

python -m benchmarks.learning [scooter] [statue]
"""

import resource
import shutil
import subprocess
import sys
from collections import Counter
from functools import cache

import cv2
import numpy as np

from benchmarks.common import LABELS, ROAD_VAL, WORK, print_table
from icfusion import Detector
from icfusion_model.data.reader import FOR_SCORING, Reader
from icfusion_model.evaluation import find_all, local
from icfusion_model.metrics import overlaps, score
from tests.learning.statue import square
from tests.support import ICFUSION, SHARED, encoded, environment, until

REVIEWED_PASSERS, LATER_PASSERS = 18, 20
PERSON, PERSON_IN_MASKS = LABELS.index("person"), 2

FORECOURT = """
[history]

[cameras.square]
threshold = 0.4
classes = ["person"]
zones.bay = { points = [[0.46, 0.6], [0.6, 0.6], [0.6, 0.68], [0.46, 0.68]], count_still = true }
zones.path = [[0, 0.74], [1, 0.74], [1, 1], [0, 1]]
"""
EMPTY_FRAMES = 95, 109, 123, 136, 150, 164, 177, 191


def read_pair(folder, name):
    rgb = cv2.imread(str(folder / "rgb" / name), cv2.IMREAD_COLOR_RGB)
    return np.dstack([rgb, cv2.imread(str(folder / "ir" / name), cv2.IMREAD_GRAYSCALE)])


@cache
def cut_out_people():
    """Whole, upright people of the road's daytime pairs: (height, width, RGB + heat + opacity)."""
    road, people = SHARED / "data/road/train", []
    for path in sorted(road.glob("masks/*D.png")):
        is_person = cv2.imread(str(path), cv2.IMREAD_UNCHANGED) == PERSON_IN_MASKS
        _, regions, boxes, _ = cv2.connectedComponentsWithStats(np.uint8(is_person))
        for number, (x, y, width, height, _) in enumerate(boxes[1:], 1):
            if height >= 90 and 2.3 < height / width < 3.8 and 0 < x < 640 - width:
                pair = read_pair(road, f"{path.stem}.jpg")
                whole = np.dstack([pair, 255 * (regions == number)]).astype(np.float32)
                people.append(whole[y : y + height, x : x + width])
                break
    return people


def passing_the_scooter(seed, steps=5):
    """Footage of an empty forecourt with a parked scooter. Each seed lays in another person."""
    rng, people = np.random.default_rng(seed), cut_out_people()
    person, feet = people[seed * len(people) // 40], int(rng.uniform(385, 470))
    start, way = rng.uniform(120, 480), rng.choice([-1, 1])
    zoom = 0.6 * (feet - 200) / len(person)
    person = cv2.resize(person, None, fx=zoom, fy=zoom)
    paint, opacity = person[..., :4], person[..., 4:] / 255
    paint[..., 3] *= 255 / np.percentile(paint[..., 3], 98)  # this camera shows skin as white
    height, width = person.shape[:2]
    for step in range(steps):
        name = f"m3svd_pairs_1230_1202_{rng.choice(EMPTY_FRAMES):04}.webp"
        pair = read_pair(SHARED / "data/more/m3svd_pairs", name)
        x = round(start + way * step * 0.13 * height)
        place = pair[feet - height : feet, x : x + width]
        place[:] = (opacity * paint + (1 - opacity) * place).clip(0, 255)
        yield encoded(pair[..., :3], "JPEG", quality=90), encoded(pair[..., 3], compress_level=1)


SCENES = {"scooter": {"cameras": FORECOURT, "passing": passing_the_scooter}, "statue": {}}


def alarms_of(place, passers, judged=False):
    """How many of the passers raise their own alarm, and how many times the false one comes."""
    counts = Counter()
    for _ in range(passers):
        alarms = place.someone_passes()
        counts.update({alarm["zone"] == "path" for alarm in alarms})
        for alarm in alarms if judged else []:
            place.judge(alarm)
    return [f"{counts[is_right]} of {passers}" for is_right in (False, True)]


def on_the_road(model):
    """A false person is in neither labelling of the frames."""
    reader, detector = Reader(), Detector(model, device="cpu")
    second = reader.read(ROAD_VAL, FOR_SCORING, SHARED / "data/second_labels/val.json")
    val = reader.read(ROAD_VAL, FOR_SCORING).completed_by(second)
    threshold = detector.model.description.threshold
    found, people, right, false = find_all(local(detector), val), 0, 0, 0
    for example, (corners, classes, scores) in zip(val.examples, found, strict=True):
        sure = corners[(classes == PERSON) & (scores >= threshold)]
        fits = overlaps(sure, example.corners[example.classes == PERSON]) >= 0.5
        people += fits.shape[1]
        right += fits.any(axis=0).sum()
        false += (~fits.any(axis=1)).sum()
    return [score(val, found).summary()["mAP50"], f"{right} of {people}", false]


def show(name):
    shutil.rmtree(folder := WORK / f"learning/{name}", ignore_errors=True)
    folder.mkdir(parents=True)
    with square(folder, **SCENES[name]) as place:
        before = alarms_of(place, REVIEWED_PASSERS, judged=True)
        print(f"{name}: false alarms {before[0]}, people {before[1]}", flush=True)
        began = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        command = [*ICFUSION, "learn", folder / "cameras.toml", "--device", "cpu"]
        subprocess.run(command, env=environment(), check=True)
        took = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - began
        print(f"It took {took:.0f} s of CPU time.", flush=True)
        if not (learned := folder / "cameras.learned.onnx").exists():
            sys.exit(f"{name}: the serving model stays, so there is nothing to compare")
        until(lambda: place.api.get("/model").json()["name"].startswith("learned-"))
        after = alarms_of(place, LATER_PASSERS)
    rows = [
        ["starter", *before, *on_the_road(None)],
        ["learned", *after, *on_the_road(learned)],
    ]
    header = ["false alarms", "people's alarms", "road mAP50", "people found", "false people"]
    print_table([name, *header], rows)


if __name__ == "__main__":
    for name in sys.argv[1:] or SCENES:
        show(name)
