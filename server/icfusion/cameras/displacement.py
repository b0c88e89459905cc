"""Whether a track has ever moved. What a detector takes for a person by mistake seldom has."""

from collections.abc import Iterable

from icfusion.cameras.outlines import Point
from icfusion.cameras.sightings import Sighting

# Distances, in sizes of the box.
_AWAY = 0.25  # from where the track began, for a first step
_ONWARD = 0.15  # from that step, for a second
_FAR = 1.0  # from where it began, for two steps to be enough

_LEAST_SIZE = 0.03  # of the frame's width: a smaller box jitters no less
_ONWARD_SHARE = 0.3  # of the first step
_GROWN = 1.5  # a box that changes by this factor both ways has come nearer or gone further
_STILL_THERE = 0.6  # intersection over union
_MOST_NEW_ORIGINS = 2  # in a row, since people in file keep stepping into each other's places
_SETTLED_SIGHTINGS, _SETTLED_S, _SETTLED_STEADINESS = 6, 1.0, 0.85
# A sighting that costs less than this fits the track better than a stray false box would.
_CHANCE_COST = 5.5
_ENOUGH_EVIDENCE = 2.0


class Displacement:
    """It takes three places to have moved, since two false objects that flicker in turn give two.

    Distances count from where the track began, so that no one creeps by too slowly to notice.
    """

    def __init__(self, first: Sighting) -> None:
        self._origin, self._new_origins = first, 0
        self._first_step: Sighting | None = None
        """The first of the sightings away from the origin, while they last."""
        self._away, self._away_since, self._evidence = 0, 0.0, 0.0
        self._went_on = False
        """Whether it has been beyond its first step. It may have turned round since."""

    @property
    def is_away(self) -> bool:
        return self._first_step is not None

    def after(
        self,
        seen: Sighting,
        cost: float,
        time: float,
        steadiness: float,
        unmoved: Iterable[Sighting],
    ) -> list[Point]:
        """The places that the track has come through, if this sighting shows that it has moved.

        `cost` is how badly it fitted the track. `unmoved` are the pair's sightings of still things.
        """
        origin, step = self._origin, self._first_step
        size = max(origin.size, seen.size, _LEAST_SIZE)
        gone = _apart(seen, origin) / size
        if gone < _AWAY:
            self._first_step, self._new_origins = None, 0
            return []
        rivals = (each for each in unmoved if each is not seen and each.label == seen.label)
        if self._new_origins < _MOST_NEW_ORIGINS and any(
            r.overlap(origin) > _STILL_THERE for r in rivals
        ):
            self._new_origins += 1
            self._origin, self._first_step = seen, None  # the track went over to another object
            return []
        if step is None:
            self._first_step, self._away, self._away_since = seen, 1, time
            self._evidence, self._went_on = _CHANCE_COST - cost, False
            return []

        self._away += 1
        self._evidence += _CHANCE_COST - cost
        onward = _apart(seen, step) >= max(_ONWARD * size, _ONWARD_SHARE * _apart(step, origin))
        self._went_on |= onward
        goes_on = self._went_on and (self._away > 2 or gone >= _FAR)
        has_settled = (
            self._away >= _SETTLED_SIGHTINGS
            and time - self._away_since >= _SETTLED_S
            and steadiness >= _SETTLED_STEADINESS
        )
        if self._evidence >= _ENOUGH_EVIDENCE and (goes_on or has_settled):
            return [(origin.x, origin.y), (step.x, step.y)]
        return []


def _apart(one: Sighting, other: Sighting) -> float:
    shift = one.shift_from(other)
    small, large = (one, other) if one.size < other.size else (other, one)
    if large.height > _GROWN * small.height and large.width > _GROWN * small.width:
        return max(shift, large.size - small.size)  # it comes straight at the camera, or goes
    return shift
