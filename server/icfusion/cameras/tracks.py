"""A camera's table of tracks: which sighting goes to which, and when a track begins and ends."""

import itertools
import math
from collections.abc import Sequence

import lap
import numpy as np

from icfusion.cameras.sightings import Sighting
from icfusion.cameras.track import MOST_COST, Track

_LOST_AFTER_PAIRS = 3
_LOST_AFTER_S = 2.0
_STILL_THERE_S = 4.0  # for one that stood still, or went behind another
_FORGOTTEN_AFTER_S = 60.0  # with no sure sighting
_OUTAGE_S = 10.0
_SAME_OBJECT = 0.55  # intersection over union


class Tracks:
    """Each class is tracked apart, so a person does not take over the id of a car."""

    def __init__(self, fps: float, floor: float) -> None:
        self._floor = floor
        self._outage_s = max(_OUTAGE_S, _LOST_AFTER_PAIRS / fps)
        self._forgotten_after_s = max(_FORGOTTEN_AFTER_S, self._outage_s)
        self._tracks: list[Track] = []
        self._ids = itertools.count(1)
        self._last_time = -math.inf

    def clear(self) -> list[Track]:
        """Returns the tracks that this ends. Their ids are not used again."""
        ended, self._tracks = self._tracks, []
        return [track for track in ended if not track.lost]

    def update(self, time: float, seen: Sequence[Sighting]) -> tuple[list[Track], list[Track]]:
        """The tracks that were seen, and those that are lost as of now. `seen` is best first."""
        lost = [] if 0 <= time - self._last_time <= self._outage_s else self.clear()
        self._last_time = time
        by_label: dict[str, list[Sighting]] = {}
        for each in seen:
            by_label.setdefault(each.label, []).append(each)
        costs = {track: track.costs(time, by_label.get(track.label, ())) for track in self._tracks}
        if seen and not seen[-1].sure:
            _drop_faint_doubles(costs, by_label)
        matches = _cheapest(costs)

        sighted, kept = [], []
        for track in self._tracks:
            if time - track.sure_at > self._forgotten_after_s:
                lost += [] if track.lost else [track]
                matches.pop(track, None)
                continue
            if match := matches.get(track):
                track.take(match, time, self._floor)
                if not track.moved:
                    track.look_for_movement(costs[track][match], by_label[track.label])
                sighted.append(track)
            elif not track.lost:
                if not track.missed:
                    track.hidden = any(each.sure and track.is_behind(each) for each in seen)
                track.miss()
                patience = _STILL_THERE_S if track.is_resting or track.hidden else _LOST_AFTER_S
                if track.missed > _LOST_AFTER_PAIRS and time - track.seen_at > patience:
                    track.lost = True
                    lost.append(track)
                    if not track.is_resting:
                        continue
            kept.append(track)

        if len(matches) < len(seen):
            taken = set(matches.values())
            for each in seen:
                if (
                    each.sure
                    and each not in taken
                    and not _doubles(each, [t.seen for t in sighted])
                ):
                    sighted.append(Track(next(self._ids), each, time))
                    kept.append(sighted[-1])
        self._tracks = kept
        return sighted, lost


def _doubles(seen: Sighting, others: Sequence[Sighting]) -> bool:
    """Whether it is a second box on an object that has a sure one."""
    return any(
        other.sure and other.label == seen.label and seen.overlap(other) > _SAME_OBJECT
        for other in others
    )


def _drop_faint_doubles(
    costs: dict[Track, dict[Sighting, float]], by_label: dict[str, list[Sighting]]
) -> None:
    """They would keep a second track going on one object."""
    sure = {label: [each for each in seen if each.sure] for label, seen in by_label.items()}
    faint = {each for options in costs.values() for each in options if not each.sure}
    doubles = {each for each in faint if _doubles(each, sure[each.label])}
    for options in costs.values():
        for each in options.keys() & doubles:
            del options[each]


def _cheapest(costs: dict[Track, dict[Sighting, float]]) -> dict[Track, Sighting]:
    """The pairing of least total cost, where a track that is left out costs `MOST_COST`."""
    best = {track: min(each, key=each.__getitem__) for track, each in costs.items() if each}
    if len(set(best.values())) == len(best):  # as in most pairs, no two want the same
        return best
    tracks = list(best)
    sightings = list(dict.fromkeys(each for track in tracks for each in costs[track]))
    columns = {each: column for column, each in enumerate(sightings)}
    table = np.full((len(tracks), len(sightings)), 2 * MOST_COST)
    for row, track in enumerate(tracks):
        for each, cost in costs[track].items():
            table[row, columns[each]] = cost
    chosen, _ = lap.lapjv(table, extend_cost=True, cost_limit=MOST_COST, return_cost=False)
    return {tracks[row]: sightings[at] for row, at in enumerate(chosen.tolist()) if at >= 0}
