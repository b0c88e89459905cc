"""One object's track: where it should be next, and how well a sighting fits that.

Overlap cannot follow someone who moves by more than their width between two pairs, so this goes by
distance: a Kalman filter of constant velocity, on the pairs' own times. Both axes share one
covariance, which makes it a few lines of scalar arithmetic.
"""

import math
from collections.abc import Iterable

from icfusion.cameras.movement import Movement
from icfusion.cameras.sightings import Sighting

# Variances, in sizes of the box and in seconds.
_JITTER = 0.1**2
_ACCELERATION = 0.3
_FIRST_SPEED = 1.2**2
_SWERVE = 0.15**2  # as a share of the step
_IN_PLACE = 0.15**2
_DOWN_WEIGHT = 2.0  # the ground is seen at a slant, so steps down the frame are shorter

# Costs are negative log-likelihoods, roughly.
MOST_COST = 9.0
_GATE = 12.0  # the squared distance over its variance
_FAINT_COST = 4.0
_MISSED_COST = 1.0
_LEAP_COST = 5.0
_HEIGHT_CHANGE, _HEIGHT_CHANGE_PER_S, _WIDTH_CHANGE = 0.1, 0.08, 0.3
_MOST_HEIGHT_RATIO = 2.2

# A leap is a step that the filter did not foresee: a sprint's first, a sudden stop, a turn.
_LEAP_WIDTHS = 0.18
_LEAP_SIZES_PER_S = 6.0
_MOST_LEAP_SIZES = 8.0
_FULL_LEAP_S = 0.05

_STEADY_SIGHTINGS = 10
_RESTING_SIZES, _RESTING_S = 0.4, 1.0
_PART_HIDDEN = 0.8  # of the usual height
_FOLLOW = 0.4  # the share of the way that the usual size moves with each sighting
_LEAST_S = 0.01


class Track:
    """Lengths are in widths of the frame, as a sighting's."""

    def __init__(self, number: int, first: Sighting, time: float) -> None:
        self.id, self.label = number, first.label
        self.seen, self.seen_at, self.sure_at = first, time, time
        self.best_score = first.score
        self.missed = 0
        """Pairs since the last sighting."""
        self.sure_sightings = 1
        self.lost = False
        """It counts for no rule, and is remembered only in case it shows up in the same place."""
        self.moved = False
        self.path = [(first.x, first.y)]
        """Where it stood at its last two sightings. When it is first known to move: since home."""
        self.width, self.height, self.size = first.width, first.height, first.size
        self._movement = Movement(first)
        self._streak, self._ever_missed = 1, False
        self._rest = first.x, first.y, time
        self._x, self._y, self._vx, self._vy = first.x, first.y, 0.0, 0.0
        self._covariance = _JITTER, 0.0, _FIRST_SPEED
        """Of position, of position with velocity, and of velocity."""
        self._prediction = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0

    @property
    def is_resting(self) -> bool:
        return self.seen_at - self._rest[2] >= _RESTING_S

    def costs(self, time: float, sightings: Iterable[Sighting]) -> dict[Sighting, float]:
        """Of the sightings that could be of this object."""
        dt, size, missed = max(time - self.seen_at, _LEAST_S), self.size, self.missed
        last_x, last_y = self._x, self._y
        steady = not self._ever_missed or self._streak >= _STEADY_SIGHTINGS
        if self.lost or not (self.moved or steady or self.sure_sightings < 3):
            # It flickers and has never moved, so it must not take a passer-by's sighting.
            x, y, variance, leap = last_x, last_y, _IN_PLACE, 0.0
            self._prediction = x, y, dt, _JITTER, 0.0, _FIRST_SPEED
        else:
            pp, pv, vv = self._covariance
            vx, vy, noise = self._vx, self._vy, _ACCELERATION * dt
            x, y = last_x + vx * dt, last_y + vy * dt
            swerve = _SWERVE * (vx * vx + vy * vy) / (size * size)
            pp += dt * (2 * pv + dt * (vv + swerve + noise / 3))
            pv += dt * (vv + swerve + noise / 2)
            self._prediction = x, y, dt, pp, pv, vv + swerve + noise
            variance, leap = pp + _JITTER, 0.0
            if missed <= 1:
                widths = _LEAP_WIDTHS * (1 + missed) * min(1, dt / _FULL_LEAP_S)
                leap = min(max(widths, _LEAP_SIZES_PER_S * size * dt), _MOST_LEAP_SIZES * size)

        spread = variance * size * size
        reach = max(math.sqrt(_GATE * spread), leap + abs(x - last_x))
        left, right, height = x - reach, x + reach, self.height
        shortest, tallest = height / _MOST_HEIGHT_RATIO, height * _MOST_HEIGHT_RATIO
        base, costs = _MISSED_COST * min(missed, 2), {}
        for seen in sightings:
            if not (left < seen.x < right and shortest < seen.height < tallest):
                continue
            dx, dy = seen.x - x, seen.y - y
            squared = dx * dx + _DOWN_WEIGHT * dy * dy
            if squared < _GATE * spread:
                cost = squared / spread / 2 + math.log(variance)
            else:
                cost = math.inf
            if not seen.sure:
                if squared > size * size or (self.lost and self.moved):
                    continue
                cost += _FAINT_COST
            elif cost > _LEAP_COST:
                step = math.hypot(seen.x - last_x, seen.y - last_y)
                if step >= leap:
                    if cost == math.inf:
                        continue
                else:
                    cost = min(cost, _LEAP_COST + step / leap)
            change = math.log(seen.height / height) / (_HEIGHT_CHANGE + _HEIGHT_CHANGE_PER_S * dt)
            misfit = change * change + (math.log(seen.width / self.width) / _WIDTH_CHANGE) ** 2
            cost += base + 2 * math.log1p(misfit / 3)  # Student's t: boxes are often far off
            if cost < MOST_COST:
                costs[seen] = cost
        return costs

    def miss(self) -> None:
        self.missed += 1
        self._streak, self._ever_missed = 0, True

    def take(self, seen: Sighting, time: float, floor: float) -> None:
        """`seen` is one of those that `costs` has just given. `floor` is the frame's bottom."""
        x, y, dt, pp, pv, vv = self._prediction
        foot_x, foot_y, size = seen.x, seen.y, self.size
        if seen.height < _PART_HIDDEN * self.height:
            whole = min(foot_y - seen.height + self.height, floor)
            if abs(whole - y) < abs(foot_y - y):  # the legs are hidden, and it has not jumped
                foot_y = whole
        dx, dy, variance = foot_x - x, foot_y - y, pp + _JITTER
        if dx * dx + dy * dy > _GATE * variance * size * size:
            self._vx, self._vy = (foot_x - self._x) / dt, (foot_y - self._y) / dt
            self._x, self._y = foot_x, foot_y
            self._covariance = _JITTER, _JITTER / dt, 2 * _JITTER / (dt * dt)
        else:
            gain, speed_gain = pp / variance, pv / variance
            self._x, self._y = x + gain * dx, y + gain * dy
            self._vx += speed_gain * dx
            self._vy += speed_gain * dy
            self._covariance = pp - gain * pp, pv - gain * pv, vv - speed_gain * pv

        self.width += _FOLLOW * (seen.width - self.width)
        self.height += _FOLLOW * (seen.height - self.height)
        self.size = math.sqrt(self.width * self.height)
        rest_x, rest_y, _ = self._rest
        if math.hypot(foot_x - rest_x, foot_y - rest_y) > _RESTING_SIZES * size:
            self._rest = foot_x, foot_y, time
        self.seen, self.seen_at, self.missed, self.lost = seen, time, 0, False
        self.path = [self.path[-1], (foot_x, foot_y)]
        if not seen.sure:
            self._streak, self._ever_missed = 0, True
            return
        self.sure_at = time
        self.sure_sightings += 1
        self._streak += 1
        if seen.score > self.best_score:
            self.best_score = seen.score
        if not self.moved and self._movement.is_shown_by(seen, time, not self._ever_missed):
            home, step = self._movement.home, self._movement.first_step or seen
            self.moved, self.path = True, [(home.x, home.y), (step.x, step.y), (foot_x, foot_y)]
