"""A camera's drift. Mounts move slowly, so it is checked now and then, and held in between."""

import math
from collections import deque

from icfusion.frames.drift import DriftCheck, Offset

_CHECK_EVERY_PAIRS = 32
_CHECK_EVERY_S = 2.0
_REMEMBERED_CHECKS = 7
_FIRST_CHECKS = 3
_SAME_WITHIN = 0.008  # of the view: 5 px at 640


class Drift:
    """An offset is held while most recent checks show it, and the network agrees over them all."""

    def __init__(self) -> None:
        self.offset: Offset | None = None
        """What is taken out of each thermal frame."""
        self._checks: deque[DriftCheck] = deque(maxlen=_REMEMBERED_CHECKS)
        self._unchecked_pairs, self._checked_at = 0, -math.inf
        self._in_doubt = False

    @property
    def is_known(self) -> bool:
        """Until then, each pair goes by its own check."""
        return len(self._checks) >= _FIRST_CHECKS

    def is_check_due(self, time: float) -> bool:
        self._unchecked_pairs += 1
        recent = abs(time - self._checked_at) < _CHECK_EVERY_S
        settled = self.is_known and not self._in_doubt
        if settled and recent and self._unchecked_pairs < _CHECK_EVERY_PAIRS:
            return False
        self._unchecked_pairs, self._checked_at, self._in_doubt = 0, time, False
        return True

    def learn(self, check: DriftCheck) -> None:
        self._checks.append(check)
        suspected = [(each.suspicion, each.gain) for each in self._checks if each.suspicion]
        latest = suspected[-1][0].offset if suspected else None
        for offset in filter(None, (latest, self.offset)):
            alike = [(each, gain) for each, gain in suspected if _same(each.offset, offset)]
            if 2 * len(alike) > len(self._checks):
                agreed = sum(gain for _, gain in alike) > alike[-1][0].least_gain
                self.offset = alike[-1][0].offset if agreed else None
                break
        else:
            self.offset = None
        self._in_doubt = not _same(check.offset, self.offset)


def _same(a: Offset | None, b: Offset | None) -> bool:
    return math.dist(a, b) < _SAME_WITHIN if a and b else a is b
