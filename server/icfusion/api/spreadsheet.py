"""Alarms as CSV that a spreadsheet shows as it is."""

import csv
import io
from collections.abc import Iterable

from icfusion.alarms import Alarm

_FIELDS = [name for name in Alarm.model_fields if name != "box"]
_FORMULA_STARTS = ("=", "+", "-", "@", "\N{FULLWIDTH EQUALS SIGN}")

# Without the mark, Excel would not take it for UTF-8.
HEADER = "\N{BYTE ORDER MARK}" + ",".join([*_FIELDS, "x1", "y1", "x2", "y2"]) + "\r\n"


def rows(alarms: Iterable[Alarm]) -> str:
    # Text is quoted, since some spreadsheets also split at a semicolon.
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_STRINGS)
    for alarm in alarms:
        content = alarm.model_dump(mode="json")
        cells = [_as_text(content.get(name)) for name in _FIELDS]
        writer.writerow([*cells, *(alarm.box or [None] * 4)])
    return text.getvalue()


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
