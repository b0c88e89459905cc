"""Which tracks are in which zones, by where they touch the ground."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from icfusion.cameras.camera import Polygon
from icfusion.cameras.tracks import Seen
from icfusion.results import ZoneEvent

# Leaving is harder than entering, so that someone who stands on the edge does so once.
_SIGHTINGS_TO_ENTER = 2
_SECONDS_TO_LEAVE = 1.0
_MARGIN_TO_LEAVE = 0.1  # of the box's height
_OFF_THE_EDGE = 0.999


@dataclass
class _Stay:
    label: str
    sightings: int = 0
    outside_since: float | None = None

    @property
    def entered(self) -> bool:
        return self.sightings >= _SIGHTINGS_TO_ENTER


class Zones:
    def __init__(self, polygons: Mapping[str, Polygon]) -> None:
        self._polygons = {name: np.array(each, np.float32) for name, each in polygons.items()}
        self._stays: dict[tuple[str, int], _Stay] = {}

    def update(
        self, time: float, seen: Mapping[int, Seen], alive: Collection[int]
    ) -> list[ZoneEvent]:
        """`seen` is by track id. A track that is no longer `alive` leaves its zones."""
        before = self._inside()
        self._stays = {key: stay for key, stay in self._stays.items() if key[1] in alive}
        for zone in self._polygons:
            for track, each in seen.items():
                self._move(zone, track, each, time)
        after = self._inside()
        return _news("leave", before, after) + _news("enter", after, before)

    def of(self, track: int) -> list[str]:
        stays = ((zone, self._stays.get((zone, track))) for zone in self._polygons)
        return [zone for zone, stay in stays if stay and stay.entered]

    def occupancy(self) -> dict[str, int]:
        zones = [zone for zone, _ in self._inside()]
        return {zone: zones.count(zone) for zone in self._polygons}

    def _inside(self) -> dict[tuple[str, int], str]:
        return {key: stay.label for key, stay in self._stays.items() if stay.entered}

    def _move(self, zone: str, track: int, seen: Seen, time: float) -> None:
        x1, y1, x2, y2 = seen.box
        foot = (x1 + x2) / 2, min(y2, _OFF_THE_EDGE)
        depth = cv2.pointPolygonTest(self._polygons[zone], foot, True)
        stay = self._stays.pop((zone, track), None) or _Stay(seen.label)
        if not stay.entered:
            stay.sightings = stay.sightings + seen.sure if depth >= 0 else 0
        elif depth >= -_MARGIN_TO_LEAVE * (y2 - y1):
            stay.outside_since = None
        elif stay.outside_since is None:
            stay.outside_since = time
        elif time - stay.outside_since >= _SECONDS_TO_LEAVE:
            stay.sightings = 0
        if stay.sightings:
            self._stays[zone, track] = stay


def _news(
    kind: Literal["enter", "leave"],
    stays: Mapping[tuple[str, int], str],
    others: Collection[tuple[str, int]],
) -> list[ZoneEvent]:
    return [
        ZoneEvent(type=kind, zone=zone, track_id=track, label=label)
        for (zone, track), label in stays.items()
        if (zone, track) not in others
    ]
