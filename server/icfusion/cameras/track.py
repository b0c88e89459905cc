"""One object's track: where it should be next, and how well a sighting fits that.

Overlap cannot follow someone who moves by more than their width between two pairs, so this goes by
distance: a Kalman filter of constant velocity, on the pairs' own times. Both axes share one
covariance, which makes it a few lines of scalar arithmetic. benchmarks/trackers.py and
benchmarks/alarms.py measure the constants.
"""

from collections.abc import Iterable
from math import hypot, inf, log, log1p, sqrt
from typing import NamedTuple

from icfusion.cameras.displacement import Displacement
from icfusion.cameras.sightings import Sighting

# Variances, in sizes of the box and in seconds.
_JITTER = 0.02  # of a sighting's place
_ACCELERATION = 0.05
_FIRST_SPEED = 1.5  # of a new track's unknown velocity
_SWERVE = 0.01  # as a share of the step
_IN_PLACE = 0.02  # of the place of a track that may only turn up where it was
_GATE = 12.0  # the most squared distance, over its variance

# Costs are roughly negative log-likelihoods.
MOST_COST = 11.0
"""A sighting that would cost a track more is not of that track."""
_DEGREES_OF_FREEDOM = 3
_FAINT_COST = 4.0
_MISSED_COST, _MOST_COSTED_MISSES = 1.5, 2
_LEAP_COST = 6.0
_DOWN_WEIGHT = 24.0  # the feet's height in the frame tells who is nearer, when people pass
_HEIGHT_CHANGE, _WIDTH_CHANGE = 0.06, 0.2  # standard deviations of their logarithms
_MOST_HEIGHT_RATIO = 2.5
_MOST_GROWTH = 0.5  # of the height, for each step of the feet down the frame

# A leap is a step that the filter did not foresee: a sprint's first, a sudden stop, a turn.
_LEAP_WIDTHS = 0.18
_LEAP_SIZES_PER_S = 6.0
_MOST_LEAP_SIZES = 8.0
_MOST_STEP = 0.3  # of the frame's width, or whoever comes in would pass for whoever just went

_STEADY = 0.6  # the share of recent pairs with a sure sighting
_REMEMBERED_PAIRS = 12
_PAIRS_AT_BIRTH = 2  # the first sighting counts twice, so that one early miss is no flicker
_YOUNG = 3  # sightings
_RESTING_SIZES, _RESTING_S = 0.4, 1.0  # a track rests when it stays so near for so long
_PART_HIDDEN, _HEAD_SWAY = 0.7, 0.1  # of the usual height
_FOLLOW, _FOLLOW_QUICKLY = 0.4, 0.8  # how far the usual box moves towards each sighting
_LEAST_S = 0.01  # between two pairs, whose times may be equal


class _Prediction(NamedTuple):
    x: float
    y: float
    dt: float
    covariance: tuple[float, float, float]


class _Rest(NamedTuple):
    """A place that the track has not strayed from, and since when."""

    x: float
    y: float
    since: float


def _t_cost(squared_deviations: float) -> float:
    """The negative log-likelihood under Student's t, which forgives a box that is far off."""
    return (_DEGREES_OF_FREEDOM + 1) / 2 * log1p(squared_deviations / _DEGREES_OF_FREEDOM)


class Track:
    """Lengths are in widths of the frame, as a sighting's."""

    def __init__(self, number: int, first: Sighting, time: float) -> None:
        self.id, self.label = number, first.label
        self.seen, self.seen_at, self.sure_at = first, time, time
        self.best_score, self.sure_sightings = first.score, 1
        self.width, self.height, self.size = first.width, first.height, first.size
        self.missed = 0
        """Pairs since the last sighting."""
        self.hidden = False
        """Whether a nearer object covered its place when it was first missed."""
        self.lost = False
        """It counts for no rule, and is remembered only in case it shows up in the same place."""
        self.moved = False
        self.path = [(first.x, first.y)]
        """Where it stood at its last two sightings; or all the way, when it has just `moved`."""
        self._displacement = Displacement(first)
        self._pairs, self._steadiness = _PAIRS_AT_BIRTH, 1.0
        self._rest = _Rest(first.x, first.y, time)
        self._usual_y = first.y
        self._x, self._y, self._vx, self._vy = first.x, first.y, 0.0, 0.0
        self._covariance = _JITTER, 0.0, _FIRST_SPEED
        """Of position (`pp`), of position with velocity (`pv`), and of velocity (`vv`)."""
        self._prediction = _Prediction(first.x, first.y, 0.0, self._covariance)

    @property
    def is_resting(self) -> bool:
        return self.seen_at - self._rest.since >= _RESTING_S

    @property
    def is_stirring(self) -> bool:
        """It was just seen, for the first times or away from where it began."""
        return not self.missed and (not self.is_resting or self._displacement.is_away)

    @property
    def is_settled(self) -> bool:
        """It has come to rest, in plain sight."""
        return self.moved and self.is_resting and not self.missed and self.seen.sure

    def is_behind(self, other: Sighting) -> bool:
        x, y = self._prediction.x, self._prediction.y
        in_line = abs(other.x - x) < (other.width + self.width) / 2
        return in_line and other.y - other.height < y < other.y + _RESTING_SIZES * self.size

    def costs(self, time: float, sightings: Iterable[Sighting]) -> dict[Sighting, float]:
        """Of the sightings that could be of this object."""
        variance, leap = self._predict(time)
        x, y, size, height = self._prediction.x, self._prediction.y, self.size, self.height
        spread, reach = variance * size * size, leap + abs(x - self._x)
        if reach * reach < _GATE * spread:
            reach = min(sqrt(_GATE * spread), _MOST_STEP * (1 + self.missed))
        left, right, costs = x - reach, x + reach, {}
        for seen in sightings:
            if not left < seen.x < right:
                continue
            if not 1 / _MOST_HEIGHT_RATIO < seen.height / height < _MOST_HEIGHT_RATIO:
                continue
            across, down = (seen.x - x) ** 2 / spread, (seen.y - y) ** 2 / spread
            cost = inf
            if across + down < _GATE:
                cost = log(variance) + across / 2 + _t_cost(_DOWN_WEIGHT * down)
            if not seen.sure:
                if (across + down) * variance > 1 or (self.lost and self.moved):
                    continue
                cost += _FAINT_COST
            elif cost > _LEAP_COST and (step := hypot(seen.x - self._x, seen.y - self._y)) < leap:
                cost = min(cost, _LEAP_COST + step / leap)
            if cost < MOST_COST and (cost := cost + self._misfit(seen)) < MOST_COST:
                costs[seen] = cost
        return costs

    def hold(self, time: float) -> None:
        """It is where it was."""
        self.path, self.seen_at = self.path[-1:] * 2, time
        if self.seen.sure:
            self.sure_at = time

    def miss(self) -> None:
        self.missed += 1
        self._count_pair(sure=False)

    def take(self, seen: Sighting, time: float, floor: float) -> None:
        """`seen` is one that `costs` has just given. `floor` is the bottom of the frame."""
        x, y, follow, rests_within = seen.x, seen.y, _FOLLOW, _RESTING_SIZES * self.size
        if seen.height < _PART_HIDDEN * self.height and self._has_lost_its_legs(seen):
            y = min(y - seen.height + self.height, floor)
        elif self.sure_sightings < _YOUNG or abs(self._prediction.y - self._y) > rests_within:
            follow = _FOLLOW_QUICKLY  # its size is not known yet, or changes as it comes nearer
        self._correct(x, y)
        self.path = [self.path[-1], (x, y)]
        if hypot(x - self._rest.x, y - self._rest.y) > rests_within:
            self._rest = _Rest(x, y, time)

        self._usual_y += follow * (seen.y - self._usual_y)
        self.width += follow * (seen.width - self.width)
        self.height += follow * (seen.height - self.height)
        self.size = sqrt(self.width * self.height)
        self.seen, self.seen_at, self.missed, self.lost = seen, time, 0, False
        if seen.sure:
            self.sure_at = time
            self.sure_sightings += 1
            if seen.score > self.best_score:
                self.best_score = seen.score
        if not self.moved:
            self._count_pair(seen.sure)

    def look_for_movement(self, cost: float, unmoved: Iterable[Sighting]) -> None:
        """After `take`, with that sighting's cost and all that are of nothing that moves."""
        if self.seen.sure:
            places = self._displacement.after(
                self.seen, cost, self.seen_at, self._steadiness, unmoved
            )
            if places:
                self.moved, self.path = True, [*places, self.path[-1]]

    def _has_lost_its_legs(self, seen: Sighting) -> bool:
        """Whether a short box is the upper part of the object, which has not jumped."""
        top, expected_top = seen.y - seen.height, self._prediction.y - self.height
        return abs(top - expected_top) < _HEAD_SWAY * self.height

    def _predict(self, time: float) -> tuple[float, float]:
        """Returns the variance of the next sighting's place, and the longest leap to allow."""
        dt, size = max(time - self.seen_at, _LEAST_S), self.size
        flickers = not self.moved and self._steadiness < _STEADY
        if self.lost or (flickers and (self.missed or self.is_resting)):
            # What flickers and has never moved must not take a passer-by's sighting.
            self._prediction = _Prediction(self._x, self._y, dt, (_JITTER, 0.0, _FIRST_SPEED))
            return _IN_PLACE, 0.0
        (pp, pv, vv), vx, vy, noise = self._covariance, self._vx, self._vy, _ACCELERATION * dt
        vv += _SWERVE * (vx * vx + vy * vy) / (size * size)
        pp += dt * (2 * pv + dt * (vv + noise / 3))
        pv += dt * (vv + noise / 2)
        self._prediction = _Prediction(
            self._x + vx * dt, self._y + vy * dt, dt, (pp, pv, vv + noise)
        )
        if self.missed > 1 or flickers:
            return pp + _JITTER, size  # it may have stopped where it was last seen
        steps = 1 + self.missed
        leap = max(_LEAP_WIDTHS * steps, _LEAP_SIZES_PER_S * size * dt)
        return pp + _JITTER, min(leap, _MOST_LEAP_SIZES * size, _MOST_STEP * steps)

    def _correct(self, seen_x: float, seen_y: float) -> None:
        x, y, dt, (pp, pv, vv) = self._prediction
        dx, dy, variance = seen_x - x, seen_y - y, pp + _JITTER
        if dx * dx + dy * dy > _GATE * variance * self.size * self.size:  # a leap: start afresh
            self._vx, self._vy = (seen_x - self._x) / dt, (seen_y - self._y) / dt
            self._x, self._y = seen_x, seen_y
            self._covariance = _JITTER, _JITTER / dt, 2 * _JITTER / (dt * dt)
        else:
            gain, speed_gain = pp / variance, pv / variance
            self._x, self._y = x + gain * dx, y + gain * dy
            self._vx += speed_gain * dx
            self._vy += speed_gain * dy
            self._covariance = pp - gain * pp, pv - gain * pv, vv - speed_gain * pv

    def _misfit(self, seen: Sighting) -> float:
        """The cost of a change of size, beyond what coming nearer explains, and of misses."""
        y = self._prediction.y if self.moved else seen.y
        grown, most = seen.height - self.height, _MOST_GROWTH * (y - self._usual_y)
        explained = 0.0 if grown * most <= 0 else grown if abs(grown) < abs(most) else most
        scale = 1 + explained / self.height
        taller = log(seen.height / (scale * self.height)) / _HEIGHT_CHANGE
        wider = log(seen.width / (scale * self.width)) / _WIDTH_CHANGE
        misses = min(self.missed, _MOST_COSTED_MISSES)
        return _t_cost(taller * taller + wider * wider) + _MISSED_COST * misses

    def _count_pair(self, sure: bool) -> None:
        if self._pairs < _REMEMBERED_PAIRS:
            self._pairs += 1
        self._steadiness += (sure - self._steadiness) / self._pairs
