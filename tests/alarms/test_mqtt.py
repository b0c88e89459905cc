"""Home Assistant's discovery, and a broker's bad days, with a real broker."""

import getpass
import json
import re
import socket
from contextlib import ExitStack

import pytest
import trustme
from paho.mqtt import publish

from icfusion.cameras.file import Broker
from icfusion.cameras.report import CameraReport
from icfusion.events.mqtt import MOST_WAITING_ALARMS, Publisher
from icfusion_client import Client
from tests.alarms.site import RULES, site, walk_into_the_gate
from tests.alarms.test_history import alarm
from tests.streams.rig import mosquitto, subscriber
from tests.support import free_port, until

DISCOVERY_TOPIC = r"homeassistant/(sensor|binary_sensor|image)/[\w-]+/[\w-]+/config"
HEAT = """unit = "centikelvin"
heat.warm = { above_celsius = 0, for_s = 0 }
heat.fire = { above_celsius = 200 }
"""


def test_home_assistant_finds_each_entity_and_its_state(tmp_path):
    port = free_port()
    text = f'[mqtt]\nurl = "mqtt://127.0.0.1:{port}"\n[cameras."Hof/ü"]{RULES}{HEAT}'
    with mosquitto(tmp_path, port), subscriber(port) as heard, site(tmp_path, text) as server:
        until(lambda: heard.get("icfusion/Hof%2Fü/status"))
        topics = [topic for topic in list(heard) if topic.startswith("homeassistant/")]
        configs = [json.loads(heard[topic][0]) for topic in topics]
        assert all(re.fullmatch(DISCOVERY_TOPIC, topic, re.ASCII) for topic in topics)
        assert len({config["unique_id"] for config in configs}) == len(configs)
        sources = {c["name"]: c.get("state_topic") or c["image_topic"] for c in configs}

        def states():
            return {name: heard.get(topic, [None])[-1] for name, topic in sources.items()}

        walk_into_the_gate(Client(server.url), "Hof/ü")
        expected = {
            "Status": b"live", "gate occupancy": b"1", "gate count": b"1",
            "fence left": b"0", "fence right": b"1", "warm heat": b"ON", "fire heat": b"OFF",
        }  # fmt: skip
        until(lambda: expected.items() <= states().items())
        assert until(lambda: states()["Last alarm"]).startswith(b"\xff\xd8")
        assert sources.keys() == {*expected, "Last alarm"}

        heard.pop(sources["Last alarm"])
        publish.single("homeassistant/status", "online", hostname="127.0.0.1", port=port)
        until(lambda: states()["Last alarm"])

        (tmp_path / "cameras.toml").write_text(text.replace("zones.gate", "# zones.gate"))
        until(lambda: sum(heard[topic][-1] == b"" for topic in topics) == 2)
        told = [json.loads(each)["type"] for each in heard["icfusion/Hof%2Fü/zones"]]
        assert told[:4] == ["hot", "cross", "enter", "leave"]


def test_tls_trusts_only_the_given_authority(tmp_path):
    port, authority = free_port(), trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    both = tmp_path / "broker.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(both)
    url = f"mqtts://127.0.0.1:{port}"
    trusting, wary = (Publisher(Broker(url=url, ca_file=f), tmp_path) for f in ("ca.pem", None))
    settings = f"user {getpass.getuser()}\ncertfile {both}\nkeyfile {both}\n"
    with mosquitto(tmp_path, port, settings) as broker, ExitStack() as stack:
        for each in (trusting, wary):
            stack.callback(each.stop)
            each.start()
        until(lambda: trusting.report().connected and "unknown ca" in broker.log())
        assert not wary.report().connected


@pytest.fixture
def publisher(tmp_path):
    port = free_port()
    publisher = Publisher(Broker(url=f"mqtt://127.0.0.1:{port}"), tmp_path)
    publisher.port = port
    yield publisher
    publisher.stop()


def test_statuses_are_sent_though_the_most_alarms_wait(publisher, tmp_path):
    for number in range(MOST_WAITING_ALARMS + 5):
        publisher.alert([alarm(number, zone="gate")], None)
    with mosquitto(tmp_path, publisher.port), subscriber(publisher.port) as heard:
        publisher.start()
        until(lambda: publisher.report().connected)
        publisher.publish_states([CameraReport(name="a", status="live")])
        until(lambda: heard.get("icfusion/a/status") == [b"live"])
        assert heard["icfusion/status"] == [b"online"] and publisher.report().dropped == 5
        until(lambda: len(heard["icfusion/a/zones"]) == MOST_WAITING_ALARMS)


def test_a_runner_who_is_through_a_zone_between_two_states_sets_off_its_sensor(publisher, tmp_path):
    empty = [CameraReport(name="a", zones={"gate": []})]
    with mosquitto(tmp_path, publisher.port), subscriber(publisher.port) as heard:
        publisher.start()
        until(lambda: heard.get("icfusion/status"))
        publisher.publish_states(empty)
        publisher.alert([alarm(1, type="enter", zone="gate")], None)
        publisher.publish_states(empty)
        publisher.publish_states(empty)
        until(lambda: heard.get("icfusion/a/occupancy/gate") == [b"0", b"1", b"0"], 10)


def test_the_will_of_an_old_connection_does_not_stand(publisher, tmp_path):
    with mosquitto(tmp_path, publisher.port) as broker, ExitStack() as stack:
        heard = stack.enter_context(subscriber(publisher.port))
        publisher.start()
        until(lambda: heard.get("icfusion/status"))
        # Our side loses the connection, while the broker's stays open.
        ours = publisher._client.socket()
        stack.enter_context(ours.dup())
        ours.shutdown(socket.SHUT_RD)
        until(lambda: heard["icfusion/status"].count(b"online") >= 2)
        assert "already connected" in broker.log()

        heard.clear()
        publish.single("icfusion/status", "offline", hostname="127.0.0.1", port=publisher.port)
        until(lambda: heard.get("icfusion/status", [])[-2:] == [b"offline", b"online"])
