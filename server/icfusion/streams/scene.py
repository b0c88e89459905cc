"""What goes on in front of one camera: each result, with tracks and zones added."""

import numpy as np

from icfusion.cameras.file import Camera
from icfusion.frames.alignment import align
from icfusion.frames.decode import Size
from icfusion.frames.geometry import Matrix, map_boxes, scaling
from icfusion.frames.names import Sensor
from icfusion.results import Result
from icfusion.streams.events import TrackedDetection, ZoneEvent
from icfusion.streams.tracks import Seen, Tracks
from icfusion.streams.zones import Zones


class Scene:
    def __init__(self, camera: Camera) -> None:
        self.zones = Zones(camera.zones)
        self._tracks = Tracks(camera.fps)
        self._camera = camera.model_copy(update={"align": "stretch"})
        self._rgb_size = camera.rgb_size

    def follow(
        self, time: float, result: Result, threshold: float
    ) -> tuple[list[TrackedDetection], list[ZoneEvent]]:
        """`result` has faint detections too. Only those over `threshold` come back."""
        boxes = np.array([hit.box for hit in result.detections]).reshape(-1, 4)
        fractions = map_boxes(boxes, self._to_fractions(result), (0, 0, 1, 1)).tolist()
        seen = [
            Seen(hit.label, box, hit.score >= threshold)
            for hit, box in zip(result.detections, fractions, strict=True)
        ]
        ids = self._tracks.update(time, seen)
        by_id = {track: seen[place] for place, track in ids.items()}
        events = self.zones.update(time, by_id, self._tracks.alive)
        return [
            TrackedDetection(**dict(hit), track_id=ids[place], zones=self.zones.of(ids[place]))
            for place, hit in enumerate(result.detections)
            if place in ids and seen[place].sure
        ], events

    def _to_fractions(self, result: Result) -> Matrix:
        """Always of the RGB frame, so that ids and zones hold while its stream is down."""
        rgb, ir = (_size_of(result, sensor) for sensor in ("rgb", "ir"))
        if rgb:
            self._rgb_size = rgb
            return scaling(rgb, (1, 1))
        assert ir is not None
        return align(self._rgb_size, ir, self._camera).ir_onto_rgb() @ scaling(ir, (1, 1))


def _size_of(result: Result, name: Sensor) -> Size | None:
    sensor = result.sensors[name]
    return (sensor.width, sensor.height) if sensor.width and sensor.height else None
