"""Events to an MQTT broker. Paho's thread does the waiting, and all queues are bounded."""

import json
import logging
import secrets
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from icfusion.cameras.file import Broker
from icfusion.errors import ConfigError
from icfusion.results import Event

log = logging.getLogger(__name__)

_KEEPALIVE_S = 15
_WAITING_ZONE_EVENTS = 1000


class Publisher:
    def __init__(self, broker: Broker, folder: Path) -> None:
        self.dropped = 0
        self._url = url = urlsplit(broker.url.get_secret_value())
        self._topic = broker.topic.rstrip("/")
        self._statuses: dict[str, str] = {}
        self._last_events: dict[str, paho.MQTTMessageInfo] = {}
        self._trouble: str | None = None

        self._waiting: set[int] = set()
        """The numbers of zone events that the broker has not yet taken. Statuses do not count."""
        self._acknowledged: deque[int] = deque()

        # With the same id, a broker ends our old connection at once, and not after we are back.
        name = f"icfusion{secrets.token_hex(7)}"
        self._client = client = paho.Client(CallbackAPIVersion.VERSION2, name)
        if url.username:
            client.username_pw_set(unquote(url.username), url.password and unquote(url.password))
        if url.scheme == "mqtts":
            try:
                client.tls_set(str(folder / broker.ca_file) if broker.ca_file else None)
            except OSError as error:
                raise ConfigError(f"mqtt.ca_file: {error.strerror}") from error
        client.will_set(f"{self._topic}/status", "offline", qos=1, retain=True)
        client.on_publish = lambda _client, _data, number, *_: self._acknowledged.append(number)
        client.reconnect_delay_set(1, 8)
        client.on_connect = lambda _client, _data, _flags, reason, _more: self._answered(reason)
        client.on_connect_fail = lambda *_: self._complain("it cannot be reached")
        client.on_disconnect = lambda _client, _data, _flags, reason, _more: self._lost(reason)

    def figures(self) -> dict[str, tuple[str, float]]:
        return {
            "mqtt_connected": ("Whether the broker is connected.", self._client.is_connected()),
            "mqtt_dropped_total": ("Messages that were not sent.", self.dropped),
        }

    def start(self) -> None:
        port = self._url.port or (8883 if self._url.scheme == "mqtts" else 1883)
        self._client.connect_async(self._url.hostname or "", port, _KEEPALIVE_S)
        self._client.loop_start()

    def stop(self) -> None:
        self.publish_statuses({})
        with suppress(RuntimeError, ValueError):  # the broker is away, and has our will
            last = self._client.publish(f"{self._topic}/status", "offline", qos=1, retain=True)
            last.wait_for_publish(1)
        self._client.disconnect()

    def wants(self, camera: str) -> bool:
        return True

    def publish(self, camera: str, event: Event, text: str) -> None:
        """Zone events wait for an absent broker. Detections would be stale by then, and do not."""
        while self._acknowledged:
            self._waiting.discard(self._acknowledged.popleft())
        for each in event.zone_events or ():
            if len(self._waiting) >= _WAITING_ZONE_EVENTS:
                self.dropped += 1
                continue
            fields = {"camera": camera, **dict(each), "captured_at": event.captured_at}
            sent = self._client.publish(self._topic_of(camera, "zones"), json.dumps(fields), qos=1)
            self._waiting.add(sent.mid)
        last, stalled = self._last_events.get(camera), False
        with suppress(RuntimeError, ValueError):  # the last one was lost, and so waits no more
            stalled = last is not None and not last.is_published()
        if stalled or not self._client.is_connected():
            self.dropped += 1
        else:
            self._last_events[camera] = self._client.publish(self._topic_of(camera, "events"), text)

    def publish_statuses(self, statuses: Mapping[str, str]) -> None:
        """Those that have changed. A camera that is no longer among them is offline."""
        told = self._statuses  # paho's thread replaces it at each connection
        for camera, status in {**dict.fromkeys(told, "offline"), **statuses}.items():
            if self._client.is_connected() and told.get(camera) != status:
                told[camera] = status
                self._client.publish(self._topic_of(camera, "status"), status, qos=1, retain=True)

    def _topic_of(self, camera: str, kind: str) -> str:
        name = "".join(quote(c, "") if c in "%/+#" or not c.isprintable() else c for c in camera)
        return f"{self._topic}/{name}/{kind}"

    def _answered(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._complain(f"it refuses us: {reason}")
            return
        log.info("The MQTT broker is connected")
        self._trouble, self._statuses, self._last_events = None, {}, {}
        self._client.publish(f"{self._topic}/status", "online", qos=1, retain=True)

    def _lost(self, reason: ReasonCode) -> None:
        if reason.is_failure and not self._trouble:
            self._complain("it closed the connection")

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("The MQTT broker will be tried again: %s", trouble)
        self._trouble = trouble
