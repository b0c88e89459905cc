"""Our tracker against the libraries': IDF1 and id switches at 1, 2, 5 and 25 frames a second.

python -m benchmarks.trackers, in an environment of its own with the `dev` and `peers` extras

The sequences are TUD-Campus and TUD-Stadtmitte, as `motmetrics` ships them, and M3SVD's smoke clip
with the starter's detections. smoke_people.csv holds model-labelled boxes of its four near people.
"""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import motmetrics
import numpy as np
import supervision
import trackers
import trackforge

from benchmarks.common import made, print_table
from icfusion.cameras.camera import Camera
from icfusion.cameras.scene import Scene
from icfusion.cameras.sightings import FAINT_SHARE
from tests.rules.stage import findings
from tests.support import SHARED

RATES = 1, 2, 5, 25
SIZE = 640, 480
SURE, FAINT = 0.9, 0.3  # either side of every tracker's limit
LEAST_OVERLAP = 0.5


class Sequence(NamedTuple):
    rate: float
    boxes: list
    """For each frame, rows of x1, y1, x2, y2 and a score."""
    truth: list
    """For each frame, the boxes by person."""


def mot(name, detections):
    """`detections` is gt.txt, for perfect ones, or test.txt, which is a real system's output."""
    folder = Path(motmetrics.__file__).parent / "data" / name

    def read(file):
        frames = defaultdict(dict)
        for frame, who, x, y, width, height, *_ in np.loadtxt(folder / file, delimiter=","):
            frames[int(frame) - 1][int(who)] = [x, y, x + width, y + height]
        return frames

    truth, found = read("gt.txt"), read(detections)
    frames = range(max(truth) + 1)
    boxes = [[[*box, SURE] for box in sorted(found[n].values())] for n in frames]
    return Sequence(25, boxes, [truth[n] for n in frames])


def smoke():
    def detect(path):
        from icfusion import Detector
        from icfusion.frames.video import Video, paired

        detector, frames = Detector(), []
        threshold = detector.model.description.threshold
        videos = (Video(SHARED / f"data/video/smoke_{each}.mp4", each) for each in ("rgb", "ir"))
        for _, rgb, ir in paired(*videos):
            result = detector.detect(rgb, ir, threshold=FAINT_SHARE * threshold, classes="person")
            frames.append(
                [[*h.box, SURE if h.score >= threshold else FAINT] for h in result.detections]
            )
        path.write_text(json.dumps(frames))

    boxes = json.loads(made("smoke.json", detect).read_text())
    keys = np.loadtxt(Path(__file__).with_name("smoke_people.csv"), delimiter=",", skiprows=1)
    truth = [{} for _ in boxes]
    for who in set(keys[:, 0]):
        _, frames, *sides = keys[keys[:, 0] == who].T
        for frame in range(int(frames[0]), int(frames[-1]) + 1):
            truth[frame][int(who)] = [np.interp(frame, frames, side) for side in sides]
    return Sequence(30, boxes, truth)


# Each of these makes a tracker for a rate: a function from a time and boxes to ids by row.


def ours(rate):
    scene = Scene(Camera(fps=rate))

    def update(time, boxes):
        found = findings([[0, score, *box] for *box, score in boxes], size=SIZE)
        return {row: track for row, (track, _) in scene.follow(time, found).tracks.items()}

    return update


def forge(kind, padding=0.0, memory="track_buffer", **settings):
    def make(rate):
        tracker = kind(**{memory: max(3, math.ceil(2 * rate))}, **settings)

        def update(time, boxes):
            rows = []
            for x1, y1, x2, y2, score in boxes:
                pad = padding * max(x2 - x1, y2 - y1)
                rows.append(([x1 - pad, y1 - pad, x2 - x1 + 2 * pad, y2 - y1 + 2 * pad], score, 0))
            if kind is trackforge.OCSORT:  # it has no use for faint boxes, which come last
                rows = [row for row in rows if row[1] == SURE]
            return {row: track for track, *_, row in tracker.update(rows) if row is not None}

        return update

    return make


def roboflow(kind, **settings):
    def make(rate):
        memory = 30 * max(2, 3 / rate)  # it counts in thirtieths of a second
        tracker = kind(int(memory), rate, minimum_consecutive_frames=1, **settings)

        def update(time, boxes):
            table = np.reshape(boxes, (-1, 5))
            rows = {"row": np.arange(len(table))}
            found = tracker.update(
                supervision.Detections(table[:, :4], None, table[:, 4], data=rows)
            )
            pairs = (
                zip(found.data.get("row", ()), found.tracker_id, strict=True) if len(found) else ()
            )
            return {row: track for row, track in pairs if track >= 0}

        return update

    return make


TRACKERS = {
    "ours": ours,
    "trackforge ByteTrack": forge(trackforge.BYTETRACK),
    "trackforge ByteTrack, padded boxes": forge(trackforge.BYTETRACK, 0.35),
    "trackforge OC-SORT, padded boxes": forge(trackforge.OCSORT, 0.35, "max_age", min_hits=1),
    "trackers ByteTrack": roboflow(trackers.ByteTrackTracker),
    "trackers OC-SORT": roboflow(trackers.OCSORTTracker),
    "trackers C-BIoU": roboflow(trackers.CBIoUTracker),
    "trackers C-BIoU, wide buffers": roboflow(
        trackers.CBIoUTracker, buffer_ratio_first=0.7, buffer_ratio_second=1.0
    ),
}


def play(make, sequence, rate, first):
    """Boxes that are on no labelled person are left out of the score, though trackers get them."""
    step = max(1, sequence.rate / rate)
    update, tally = make(rate), motmetrics.MOTAccumulator(auto_id=True)
    for frame in np.arange(first, len(sequence.boxes), step).astype(int):
        boxes = sorted(sequence.boxes[frame], key=lambda box: -box[4])
        ids = {r: t for r, t in update(frame / sequence.rate, boxes).items() if boxes[r][4] == SURE}
        truth = sequence.truth[frame]
        overlaps = supervision.box_iou_batch(
            np.reshape(list(truth.values()), (-1, 4)),
            np.reshape([boxes[r][:4] for r in ids], (-1, 4)),
        )
        distances = np.where(overlaps >= LEAST_OVERLAP, 1 - overlaps, np.nan)
        on_someone = ~np.isnan(distances).all(axis=0)
        tally.update(
            list(truth), np.array(list(ids.values()))[on_someone], distances[:, on_someone]
        )
    wanted = ["idtp", "idfp", "idfn", "num_switches"]
    return motmetrics.metrics.create().compute(tally, metrics=wanted).to_numpy()[0]


def cell(make, sequences, rate):
    """IDF1 in per cent, and the switches in one pass through the sequences, over all phases."""
    phases = range(max(1, int(sequences[0].rate / rate)))
    runs = [play(make, each, rate, phase) for each in sequences for phase in phases]
    right, wrong, missed, switches = np.sum(runs, axis=0)
    return f"{200 * right / (2 * right + wrong + missed):.0f} ({switches / len(phases):.1f})"


def sets():
    both = "TUD-Campus", "TUD-Stadtmitte"
    yield "TUD, perfect boxes", [mot(name, "gt.txt") for name in both]
    yield "TUD, real boxes", [mot(name, "test.txt") for name in both]
    if SHARED.exists():
        yield "smoke", [smoke()]


if __name__ == "__main__":
    for title, sequences in sets():
        rows = [
            [name, *(cell(t, sequences, rate) for rate in RATES)] for name, t in TRACKERS.items()
        ]
        print_table([title, *(f"{rate} a second" for rate in RATES)], rows)
