"""A camera's drift. Mounts move slowly, so it is checked now and then, and held in between."""

import math

from icfusion.frames.drift import DriftCheck, Offset

_CHECK_EVERY_PAIRS = 16
_CHECK_EVERY_S = 1.0


class Drift:
    def __init__(self) -> None:
        self.offset: Offset | None = None
        """What is taken out of each thermal frame."""
        self._unchecked_pairs, self._checked_at = 0, -math.inf

    def is_check_due(self, time: float) -> bool:
        self._unchecked_pairs += 1
        recent = abs(time - self._checked_at) < _CHECK_EVERY_S
        if recent and self._unchecked_pairs < _CHECK_EVERY_PAIRS:
            return False
        self._unchecked_pairs, self._checked_at = 0, time
        return True

    def learn(self, check: DriftCheck) -> None:
        self.offset = check.offset if check.helps else None
