"""What `icfusion detect` prints for each pair: a line of JSON, or words."""

import sys
from typing import Any, NamedTuple

from pydantic_core import to_json
from tqdm import tqdm

from icfusion.alarms import HealthEvent
from icfusion.cli.inputs import Item
from icfusion.errors import InputError
from icfusion.results import Result, ZoneEvent


class Answer(NamedTuple):
    item: Item
    result: Result | InputError
    health_events: list[HealthEvent] | None = None
    """Only for a named camera's video."""


def json_line(answer: Answer) -> str:
    item, result, health_events = answer
    line: dict[str, Any] = (
        result.model_dump(mode="json")
        if isinstance(result, Result)
        else {"frame_id": item.name, "error": str(result)}
    )
    if health_events is not None:
        line["health_events"] = health_events
    return to_json(line).decode()


def print_in_words(answer: Answer, warned: list[str]) -> None:
    item, result, health_events = answer
    prefix = "" if item.name is None else f"{item.name}: "
    events: list[str] = []
    if isinstance(result, Result):
        _print_objects(result, item, prefix, warned)
        events += map(_in_words, result.zone_events or ())
    events += (f"{change.type} {change.sensor}" for change in health_events or ())
    when = "" if item.time is None else f" at {item.time:.2f} s"
    for event in events:
        tqdm.write(f"{prefix}{event}{when}")


def _print_objects(result: Result, item: Item, prefix: str, warned: list[str]) -> None:
    """A video's warning is given when it begins, and not again while it lasts."""
    for warning in result.warnings:
        if warning not in warned:
            tqdm.write(f"warning: {prefix}{warning}", sys.stderr)
    for hit in result.detections:
        box = " ".join(f"{side:4.0f}" for side in hit.box)
        heat = "" if hit.peak_celsius is None else f"  {hit.peak_celsius:.1f} C"
        track = "" if hit.track_id is None or item.time is None else f"  #{hit.track_id}"
        tqdm.write(f"{prefix}{hit.label:10} {hit.score:.2f}  [{box}]{heat}{track}")
    if not result.detections:
        tqdm.write(f"{prefix}nothing found")


def _in_words(event: ZoneEvent) -> str:
    who = event.label and f"{event.label} #{event.track_id}"
    heat = None if event.celsius is None else f"{event.celsius:.1f} C"
    details = ", ".join(filter(None, (who, event.direction, heat, event.reason)))
    return f"{event.type} {event.zone}: {details}"
