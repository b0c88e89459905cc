"""Weekly schedules, written as periods such as "mon-fri 18:00-07:00"."""

import re
from collections.abc import Iterable
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = 24 * 60  # minutes
_WEEK = 7 * _DAY
_HOURS = re.compile(r"(?<![\d:])(\d\d?):([0-5]\d)-(\d\d?):([0-5]\d)$")
_EXPECTED = 'expected days, hours or both, as in "sat,sun", "22:00-06:00" or "mon-fri 18:00-07:00"'
_FIRST_DATE, _LAST_DATE = 1e9, 1e11  # Unix seconds: the years 2001 and 5138


def is_a_date(time: float) -> bool:
    """Other times count from the start of a recording, or from when a camera was switched on."""
    return _FIRST_DATE <= time <= _LAST_DATE


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError(f'expected a time zone such as "Europe/Berlin", got {name!r}') from None


def spans(period: str) -> list[tuple[int, int]]:
    """Each start, in minutes from Monday's midnight, with a length in minutes."""
    text = re.sub(r"\s*([-,])\s*", r"\1", period.strip().lower())
    start, length = 0, _DAY
    if hours := _HOURS.search(text):
        start, end = (60 * int(hours[group]) + int(hours[group + 1]) for group in (1, 3))
        if start >= _DAY or end > _DAY or start == end:
            raise ValueError(f"{period!r}: expected two different times, from 00:00 to 24:00")
        length = (end - start) % _DAY or _DAY
        text = text[: hours.start()].strip() or "mon-sun"
    days = []
    for part in text.split(","):
        ends = part.split("-")
        if len(ends) > 2 or not set(ends) <= set(_DAYS):
            raise ValueError(f"{period!r}: {_EXPECTED}")
        first, last = _DAYS.index(ends[0]), _DAYS.index(ends[-1])
        days += [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    return [(day * _DAY + start, length) for day in days]


class Schedule:
    """It goes by the clock on the wall, so it follows daylight saving time."""

    def __init__(self, periods: Iterable[str], zone: str) -> None:
        self._spans = [span for period in periods for span in spans(period)]
        self._zone = time_zone(zone)

    def covers(self, time: float) -> bool:
        """A time that is no date is covered: an alarm too many is better than one missed."""
        if not is_a_date(time):
            return True
        wall = datetime.fromtimestamp(time, self._zone)
        minute = wall.weekday() * _DAY + wall.hour * 60 + wall.minute
        return any((minute - start) % _WEEK < length for start, length in self._spans)
