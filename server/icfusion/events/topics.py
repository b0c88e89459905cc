"""The MQTT topics of a camera, and the states that stand in them."""

from urllib.parse import quote

from icfusion.cameras.report import CameraReport


def topic_of(root: str, *levels: str) -> str:
    return "/".join([root, *map(_escaped, levels)])


def occupancy_topic(root: str, camera: str, zone: str) -> str:
    return topic_of(root, camera, "occupancy", zone)


def states_of(root: str, camera: CameraReport) -> dict[str, str]:
    states: dict[str, str] = {topic_of(root, camera.name, "status"): camera.availability}
    for zone in camera.zones:
        states[occupancy_topic(root, camera.name, zone)] = str(camera.occupancy.get(zone, 0))
    for line, counts in camera.counts.items():
        for direction, count in counts.items():
            states[topic_of(root, camera.name, "counts", line, direction)] = str(count)
    for rule in camera.heat:
        states[topic_of(root, camera.name, "heat", rule)] = "ON" if rule in camera.hot else "OFF"
    return states


def _escaped(name: str) -> str:
    return "".join(quote(c, "") if c in "%/+#" or not c.isprintable() else c for c in name)
