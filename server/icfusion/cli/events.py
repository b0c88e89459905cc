"""`icfusion events`"""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from icfusion._files import atomic_write
from icfusion.alarms import Alarm
from icfusion.cli.remote import Remote
from icfusion.errors import ConfigError

Values = list[str] | None
_LISTED_BY_DEFAULT = 100


def events(
    url: Annotated[str, Option(help="The server.")] = "http://127.0.0.1:8000",
    follow: Annotated[bool, Option("--follow", "-f", help="Wait for new alarms.")] = False,
    camera: Annotated[Values, Option(help="Only this camera. Filters may be repeated.")] = None,
    zone: Annotated[Values, Option(help="Only the rule of this name.")] = None,
    label: Annotated[Values, Option(help="Only this class.")] = None,
    kind: Annotated[Values, Option("--type", help="Only enter, cross, down and so on.")] = None,
    since: Annotated[str | None, Option(help="ISO 8601, in UTC unless it says otherwise.")] = None,
    until: Annotated[str | None, Option(help="The same.")] = None,
    limit: Annotated[int | None, Option(min=1, help="By default 100, or all that come.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each.")] = False,
    pictures: Annotated[Path | None, Option(help="Save their pictures in this folder.")] = None,
) -> None:
    """List a server's alarms, newest first, or follow them as they come."""
    server = Remote(url)
    given = {"camera": camera, "zone": zone, "label": label, "type": kind}
    query = {
        key: value for key, value in {**given, "since": since, "until": until}.items() if value
    }
    if follow and (since or until):
        raise ConfigError("--since and --until search the history, and do not go with --follow")
    alarms: Iterator[Alarm] = server.alarms(query) if follow else server.history(query)
    for alarm in islice(alarms, limit or (None if follow else _LISTED_BY_DEFAULT)):
        if pictures and alarm.picture:
            with atomic_write(pictures / f"{alarm.id}.jpg") as file:
                file.write(server.picture(alarm.id))
        echo(alarm.model_dump_json() if as_json else _line(alarm))
        sys.stdout.flush()


def _line(alarm: Alarm) -> str:
    what = [alarm.zone, alarm.sensor, alarm.label, alarm.direction, alarm.reason]
    what.append(None if alarm.track_id is None else f"#{alarm.track_id}")
    what.append(None if alarm.celsius is None else f"{alarm.celsius:g} C")
    time = alarm.time.astimezone().isoformat(" ", "seconds")
    line = f"{alarm.id}  {time}  {alarm.camera}  {alarm.type:7} {' '.join(filter(None, what))}"
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
