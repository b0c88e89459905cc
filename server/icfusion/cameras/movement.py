"""Whether a track has ever moved. What a detector takes for a person by mistake seldom has."""

from icfusion.cameras.sightings import Sighting

# In sizes of the box.
_AWAY = 0.25
_ONWARD = 0.15
_FAR = 1.0

_LEAST_SIZE = 0.03  # of the frame's width: a smaller box jitters no less
_ONWARD_SHARE = 0.3  # of the first step
_GROWN = 1.5
_SETTLED_SIGHTINGS, _SETTLED_S = 5, 1.0


class Movement:
    """It takes three places to have moved, since two false objects that flicker in turn give two.

    Distances count from where the track began, so that no one creeps by too slowly to notice.
    """

    def __init__(self, first: Sighting) -> None:
        self.home = first
        self.first_step: Sighting | None = None
        """The first of the sightings away from home, while they last."""
        self._away, self._away_since = 0, 0.0

    def is_shown_by(self, seen: Sighting, time: float, unbroken: bool) -> bool:
        """`unbroken` is whether the track has been seen in every pair of late."""
        size = max(self.home.size, seen.size, _LEAST_SIZE)
        gone = _apart(seen, self.home) / size
        if gone < _AWAY:
            self.first_step = None
            return False
        if self.first_step is None:
            self.first_step, self._away, self._away_since = seen, 1, time
            return False
        self._away += 1
        if unbroken and self._away >= _SETTLED_SIGHTINGS and time - self._away_since >= _SETTLED_S:
            return True
        onward = max(_ONWARD * size, _ONWARD_SHARE * _apart(self.first_step, self.home))
        return _apart(seen, self.first_step) >= onward and (self._away > 2 or gone >= _FAR)


def _apart(one: Sighting, other: Sighting) -> float:
    shift = one.shift_from(other)
    small, large = (one, other) if one.size < other.size else (other, one)
    if large.height > _GROWN * small.height and large.width > _GROWN * small.width:
        return max(shift, large.size - small.size)  # it comes straight at the camera, or goes
    return shift
