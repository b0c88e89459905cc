"""Results, alarms and states to an MQTT broker. Paho's thread waits, and queues are bounded."""

import logging
import secrets
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from icfusion.alarms import Alarm
from icfusion.cameras.file import Broker
from icfusion.cameras.report import CameraReport
from icfusion.errors import WrongKeyError
from icfusion.events.home_assistant import discovery
from icfusion.events.report import BrokerReport
from icfusion.events.topics import occupancy_topic, states_of, topic_of

log = logging.getLogger(__name__)

MOST_WAITING_ALARMS = 1000
_KEEPALIVE_S = 15
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_FIRST_WAIT_S, _LONGEST_WAIT_S = 1, 8  # between tries to connect
_GOODBYE_S = 1.0
_ID_BYTES = 7  # a broker need take no client id of over 23 characters


class Publisher:
    def __init__(self, broker: Broker, folder: Path) -> None:
        self.settings, self.wants_pictures, self._dropped = broker, broker.pictures, 0
        self._url = url = urlsplit(broker.url.get_secret_value())
        self._own_status = topic_of(broker.root, "status")
        self._home_assistants_status = f"{broker.discovery_prefix}/status"
        self._retained: dict[str, str] = {}
        self._pictures: dict[str, bytes] = {}
        self._entered: set[str] = set()
        """The occupancy topics of the zones that were entered since the states were last sent."""
        self._cameras: list[str] = []
        self._last_sent: dict[str, paho.MQTTMessageInfo] = {}
        self._waiting: set[int] = set()
        """The numbers of the alarms that the broker has not yet taken. States do not count."""
        self._acknowledged: deque[int] = deque()
        self._must_repeat = self._stopping = False
        self._trouble: str | None = None

        # With the same id, a broker ends our old connection at once, and not after we are back.
        name = f"icfusion{secrets.token_hex(_ID_BYTES)}"
        self._client = client = paho.Client(CallbackAPIVersion.VERSION2, name)
        if url.username:
            client.username_pw_set(unquote(url.username), url.password and unquote(url.password))
        if url.scheme == "mqtts":
            try:
                client.tls_set(str(folder / broker.ca_file) if broker.ca_file else None)
            except OSError as error:
                raise WrongKeyError(("mqtt", "ca_file"), str(error.strerror)) from error
        client.will_set(self._own_status, "offline", qos=1, retain=True)
        client.reconnect_delay_set(_FIRST_WAIT_S, _LONGEST_WAIT_S)
        client.on_publish = lambda _client, _data, number, *_: self._acknowledged.append(number)
        client.on_message = lambda _client, _data, message: self._heard(message)
        client.on_connect = lambda _client, _data, _flags, reason, _more: self._answered(reason)
        client.on_connect_fail = lambda *_: self._complain("it cannot be reached")
        client.on_disconnect = lambda _client, _data, _flags, reason, _more: self._lost(reason)

    def report(self) -> BrokerReport:
        return BrokerReport(connected=self._client.is_connected(), dropped=self._dropped)

    def start(self) -> None:
        port = self._url.port or _PORTS[self._url.scheme]
        self._client.connect_async(self._url.hostname or "", port, _KEEPALIVE_S)
        self._client.loop_start()

    def stop(self) -> None:
        """It may wait a second."""
        self._stopping = True
        statuses = [topic_of(self.settings.root, camera, "status") for camera in self._cameras]
        with suppress(RuntimeError, ValueError):  # the broker is away, and has our will
            sent = [self._retain(topic, "offline") for topic in (*statuses, self._own_status)]
            sent[-1].wait_for_publish(_GOODBYE_S)
        self._client.disconnect()

    def wants(self, camera: str) -> bool:
        return True

    def publish(self, camera: str, text: str) -> None:
        self._send_if_keeping_up(topic_of(self.settings.root, camera, "events"), text)

    def alert(self, alarms: Sequence[Alarm], picture: bytes | None) -> None:
        root, camera = self.settings.root, alarms[0].camera
        # Whoever acts on the alarm finds its picture there. A parting view is of no interest.
        if picture and self.wants_pictures and any(alarm.type != "leave" for alarm in alarms):
            self._pictures[camera] = picture
            self._send_if_keeping_up(topic_of(root, camera, "picture"), picture)
        self._forget_acknowledged()
        for alarm in alarms:
            if alarm.type == "enter" and alarm.zone:
                self._entered.add(occupancy_topic(root, camera, alarm.zone))
            if len(self._waiting) >= MOST_WAITING_ALARMS:
                self._dropped += 1
                continue
            topic = topic_of(root, camera, "zones" if alarm.zone else "health")
            self._waiting.add(self._client.publish(topic, alarm.model_dump_json(), qos=1).mid)

    def publish_states(self, cameras: Sequence[CameraReport]) -> None:
        """Those that have changed. What is gone is cleared, and so leaves Home Assistant."""
        self._forget_acknowledged()
        entered, self._entered = self._entered, set()
        if not self._client.is_connected():
            return
        root, wanted = self.settings.root, dict[str, str]()
        for camera in cameras:
            wanted |= discovery(self.settings, camera) if self.settings.discovery else {}
            wanted |= states_of(root, camera)
        # A runner can be through a zone between two calls, and must still set off its sensor.
        wanted |= {topic: "1" for topic in entered if wanted.get(topic) == "0"}
        repeat, self._must_repeat = self._must_repeat, False
        for topic, text in (dict.fromkeys(self._retained, "") | wanted).items():
            if repeat or self._retained.get(topic) != text:
                self._retain(topic, text)
        self._retained, self._cameras = wanted, [camera.name for camera in cameras]
        self._pictures = {name: p for name, p in self._pictures.items() if name in self._cameras}
        for name, picture in self._pictures.items() if repeat else ():
            self._send_if_keeping_up(topic_of(root, name, "picture"), picture)

    def _retain(self, topic: str, text: str) -> paho.MQTTMessageInfo:
        return self._client.publish(topic, text, qos=1, retain=True)

    def _send_if_keeping_up(self, topic: str, content: str | bytes) -> None:
        """For what would be stale if it waited."""
        last, stalled = self._last_sent.get(topic), False
        with suppress(RuntimeError, ValueError):  # the last one was lost, and so waits no more
            stalled = last is not None and not last.is_published()
        if stalled or not self._client.is_connected():
            self._dropped += 1
        else:
            self._last_sent[topic] = self._client.publish(topic, content)

    def _forget_acknowledged(self) -> None:
        while self._acknowledged:
            self._waiting.discard(self._acknowledged.popleft())

    def _answered(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._complain(f"it refuses us: {reason}")
            return
        log.info("The MQTT broker is connected")
        self._trouble, self._last_sent, self._must_repeat = None, {}, True
        self._retain(self._own_status, "online")
        self._client.subscribe(self._own_status)
        if self.settings.discovery:
            self._client.subscribe(self._home_assistants_status)

    def _heard(self, message: paho.MQTTMessage) -> None:
        if message.topic == self._home_assistants_status:
            self._must_repeat = True  # it has restarted, and pictures are not retained
        elif message.payload == b"offline" and not (self._stopping or message.retain):
            self._retain(self._own_status, "online")  # that was the will of a server before us

    def _lost(self, reason: ReasonCode) -> None:
        if reason.is_failure and not self._trouble:
            self._complain("it closed the connection")

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("The MQTT broker will be tried again: %s", trouble)
        self._trouble = trouble
