"""Made-up detections, and a camera that follows them. Lengths are pixels of a 1000x500 frame."""

import numpy as np

from icfusion.cameras.camera import Camera
from icfusion.cameras.scene import Scene
from icfusion.findings import BOX, CLASS, COLUMNS, PEAK_CELSIUS, SCORE, Findings, Outcome

LABELS = "person", "car", "bicycle"
SIZE = 1000, 500


def strip(left, right):
    return [[left, 0], [right, 0], [right, 1], [left, 1]]


def person(x, score=0.9, label="person", bottom=400, height=100, celsius=np.nan):
    half = 0.17 * height
    return [LABELS.index(label), score, x - half, bottom - height, x + half, bottom, celsius]


def walk(*stops, step=20, **looks):
    """A frame for each step, from each stop to the next."""
    places = [stops[0]]
    for stop in stops[1:]:
        places += list(np.linspace(places[-1], stop, round(abs(stop - places[-1]) / step) + 1))[1:]
    return [[person(x, **looks)] for x in places]


def findings(hits, rgb=True, size=SIZE, threshold=0.5, **fields):
    """Each hit is a class, a score, a box and perhaps a temperature."""
    table = np.full((len(hits), COLUMNS), np.nan)
    for row, hit in zip(table, sorted(hits, key=lambda hit: -hit[1]), strict=True):
        row[CLASS], row[SCORE], row[BOX] = hit[0], hit[1], hit[2:6]
        row[PEAK_CELSIUS] = hit[6] if len(hit) > 6 else np.nan
    return Findings(
        table, LABELS, threshold=threshold, classes=None, camera_threshold=threshold,
        statuses={"rgb": "ok" if rgb else "missing", "ir": "ok"},
        sizes=dict.fromkeys(["rgb", "ir"] if rgb else ["ir"], size),
        alignment="assumed", drift_check=None, warnings=(), model={"name": "", "id": ""},
        timing_ms={}, echoed={}, skew_ms=None, delay_ms=0,
    )._replace(**fields)  # fmt: skip


class Played:
    """What a camera with these settings made of the frames."""

    def __init__(self, frames, rate=5, times=None, start=0, **settings):
        self.scene, self.results = Scene(Camera(**settings)), []
        for number, frame in enumerate(frames):
            found = frame if isinstance(frame, Findings) else findings(frame)
            time = times[number] if times else start + number / rate
            self.results.append(Outcome(found, self.scene.follow(time, found)).result())
        self.events = [event for result in self.results for event in result.zone_events]
        self.types = [event.type for event in self.events]
        self.told = [(event.type, event.track_id) for event in self.events]
        self.ids = [[hit.track_id for hit in result.detections] for result in self.results]

    def frames_of(self, kind):
        return [n for n, r in enumerate(self.results) for e in r.zone_events if e.type == kind]
