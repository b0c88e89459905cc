"""A camera's table of tracks: which sighting goes to which, and when a track begins and ends."""

import itertools
import math
from collections.abc import Iterator, Sequence

import lap
import numpy as np

from icfusion.cameras.sightings import Sighting
from icfusion.cameras.track import MOST_COST, Track

_LOST_AFTER_PAIRS = 3
_LOST_AFTER_S = 2.0
_LOST_AFTER_S_IF_STILL = 4.0  # for one that stood still, or went behind another
_FORGOTTEN_AFTER_S = 60.0  # with no sure sighting
_MOST_UNSEEN = 64  # unrelated frames under one name would pile up tracks, and slow all cameras
_OUTAGE_S = 10.0  # a longer gap between pairs ends all tracks
_SAME_OBJECT, _SAME_IF_FAINT = 0.55, 0.4  # intersection over union


class Tracks:
    """Each class is tracked apart, so a person does not take over the id of a car."""

    def __init__(self, fps: float, floor: float) -> None:
        """`floor` is the bottom of the frame, in widths of it."""
        self._floor = floor
        self._outage_s = max(_OUTAGE_S, _LOST_AFTER_PAIRS / fps)
        self._forgotten_after_s = max(_FORGOTTEN_AFTER_S, self._outage_s)
        self._tracks: list[Track] = []
        self._ids = itertools.count(1)
        self._last_time = -math.inf

    def __iter__(self) -> Iterator[Track]:
        return iter(self._tracks)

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

        taken = set(matches.values())
        spare = [each for each in seen if each not in taken]
        unmoved = spare + [each for track, each in matches.items() if not track.moved]

        sighted, unseen = [], []
        for track in self._tracks:
            if time - track.sure_at > self._forgotten_after_s:
                lost += [] if track.lost else [track]
            elif match := matches.get(track):
                track.take(match, time, self._floor)
                if not track.moved:
                    track.look_for_movement(costs[track][match], unmoved)
                sighted.append(track)
            else:
                if not track.lost and _is_lost_by_a_miss(track, time, seen):
                    track.lost = True
                    lost.append(track)
                if not track.lost or track.is_resting:
                    unseen.append(track)
        if len(unseen) > _MOST_UNSEEN:
            unseen.sort(key=lambda track: -track.seen_at)
            lost += [track for track in unseen[_MOST_UNSEEN:] if not track.lost]
            del unseen[_MOST_UNSEEN:]
        if spare:
            sighted += self._new_tracks(time, spare, [track.seen for track in sighted])
        self._tracks = sighted + unseen
        return sighted, lost

    def hold(self, time: float) -> list[Track]:
        """The tracks still in sight, in a scene that has not changed. It is no new evidence."""
        self._last_time = time
        sighted = [track for track in self._tracks if not track.missed]
        for track in sighted:
            track.hold(time)
        return sighted

    def _new_tracks(
        self, time: float, spare: Sequence[Sighting], taken: list[Sighting]
    ) -> Iterator[Track]:
        for each in spare:
            if each.sure and not _doubles(each, taken):
                taken.append(each)
                yield Track(next(self._ids), each, time)


def _is_lost_by_a_miss(track: Track, time: float, seen: Sequence[Sighting]) -> bool:
    if not track.missed:
        track.hidden = any(each.sure and track.is_behind(each) for each in seen)
    track.miss()
    patience = _LOST_AFTER_S_IF_STILL if track.is_resting or track.hidden else _LOST_AFTER_S
    return track.missed > _LOST_AFTER_PAIRS and time - track.seen_at > patience


def _doubles(seen: Sighting, others: Sequence[Sighting]) -> bool:
    """Whether it is a second box on an object that has a sure one."""
    most = _SAME_OBJECT if seen.sure else _SAME_IF_FAINT
    return any(
        other.sure and other.label == seen.label and seen.overlap(other) > most for other in others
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
