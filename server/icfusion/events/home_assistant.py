"""The retained messages by which Home Assistant discovers a camera's entities."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from icfusion import __version__
from icfusion.cameras.file import Broker
from icfusion.cameras.report import CameraReport
from icfusion.events.topics import occupancy_topic, topic_of

_IS_WATCHING = "{{ 'online' if value in ('live', 'degraded') else 'offline' }}"
_IS_OCCUPIED = "{{ 'ON' if value | int > 0 else 'OFF' }}"
_READABLE_LENGTH, _DIGEST_LENGTH = 60, 8


def discovery(broker: Broker, camera: CameraReport) -> dict[str, str]:
    """By topic. Each camera is a device."""
    node = _identifier(broker.root, camera.name)
    common = {
        "device": {"identifiers": [node], "name": camera.name, "manufacturer": "icfusion"},
        "origin": {"name": "icfusion", "sw_version": __version__},
        "availability": [{"topic": topic_of(broker.root, "status")}],
    }
    messages = {}
    for platform, key, entity in _entities(broker, camera):
        name = _identifier(*key)
        config = common | {"unique_id": f"{node}_{platform}_{name}"} | entity
        messages[f"{broker.discovery_prefix}/{platform}/{node}/{name}/config"] = json.dumps(config)
    return messages


def _entities(
    broker: Broker, camera: CameraReport
) -> Iterator[tuple[str, tuple[str, ...], dict[str, Any]]]:
    def at(*levels: str) -> str:
        return topic_of(broker.root, camera.name, *levels)

    yield "sensor", ("status",), {"name": "Status", "state_topic": at("status")}
    if broker.pictures:
        picture = {"image_topic": at("picture"), "content_type": "image/jpeg"}
        yield "image", ("picture",), {"name": "Last alarm", **picture}

    # An empty zone before a dead camera is unknown, and not clear.
    while_watching = {
        "availability_mode": "all",
        "availability": [
            {"topic": topic_of(broker.root, "status")},
            {"topic": at("status"), "value_template": _IS_WATCHING},
        ],
    }
    for zone in camera.zones:
        topic = occupancy_topic(broker.root, camera.name, zone)
        key, entity = ("zone", zone), {"state_topic": topic, **while_watching}
        occupied = {"device_class": "occupancy", "value_template": _IS_OCCUPIED}
        yield "binary_sensor", key, {"name": f"{zone} occupancy", **entity, **occupied}
        yield "sensor", key, {"name": f"{zone} count", "state_class": "measurement", **entity}
    for rule in camera.heat:
        heat = {"state_topic": at("heat", rule), "device_class": "heat", **while_watching}
        yield "binary_sensor", ("heat", rule), {"name": f"{rule} heat", **heat}
    for line, counts in camera.counts.items():
        for direction in counts:
            total = {
                "state_topic": at("counts", line, direction),
                "state_class": "total_increasing",
            }
            yield "sensor", ("line", line, direction), {"name": f"{line} {direction}", **total}


def _identifier(*names: str) -> str:
    """Only some characters are allowed, so a hash tells apart names that lose theirs."""
    readable = re.sub(r"[^a-zA-Z0-9]+", "_", "_".join(names))
    digest = hashlib.sha256(json.dumps(names).encode()).hexdigest()
    return f"{readable[:_READABLE_LENGTH]}_{digest[:_DIGEST_LENGTH]}"
