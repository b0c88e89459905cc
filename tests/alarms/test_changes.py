"""Changing the cameras file while the server runs: by hand, by a signal and through the API."""

import signal
import tomllib

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icfusion.cameras.editing import patched
from icfusion.cameras.file import parse_cameras_file
from icfusion.errors import ConfigError
from icfusion_client import Client
from tests.alarms.site import RULES, site, walk_into_the_gate
from tests.server.test_detect import assert_problem
from tests.streams.rig import swaying, write_clip
from tests.support import HTTP, free_port, metric, until

SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]
TEXT = f"""# Our site
[cameras.yard]  # by the shed{RULES}
[cameras.door]
# It is not wired yet.
ir_source = "rtsp://admin:hunter2@127.0.0.1:{free_port()}/ir"
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changes")
    with site(folder, TEXT, ICFUSION_API_KEY="key") as server:
        server.file, server.client = folder / "cameras.toml", Client(server.url, api_key="key")
        server.http = httpx.Client(base_url=server.url, headers={"Authorization": "Bearer key"})
        yield server


def cameras(server):
    return {camera["name"]: camera for camera in server.client.cameras()}


def test_an_edit_changes_only_its_camera_and_a_broken_file_changes_nothing(running):
    entered = walk_into_the_gate(running.client)[-1]
    running.file.write_text(TEXT + "[cameras.new]\n")
    assert until(lambda: cameras(running).get("new")) and cameras(running)["yard"]["pairs"] == 6

    running.file.write_text(TEXT.replace("lines.fence", "line.fence"))
    running.send_signal(signal.SIGHUP)
    error = until(lambda: running.http.get("/cameras").json()["reload_error"])
    assert "yard.line: unknown key (at line 4)" in error and error in running.log()
    assert len(cameras(running)) == 3
    assert_problem(running.http.patch("/settings/cameras/yard", json={}), 409, "line 4")

    running.file.write_text(TEXT.replace("0.25", "0.24"))
    leave = next(running.client.alarms(after=0, type="leave"))
    assert leave.track_id == entered.track_id and leave.reason in ("changed", "offline")
    until(lambda: cameras(running)["yard"]["lines"]["fence"][0][0] == 0.24)
    assert running.http.get("/cameras").json()["reload_error"] is None


@pytest.mark.parametrize(
    ("more", "fault"),
    [
        (f"zones.z = {{ points = {SQUARE}, classes = ['dog'] }}", "door.zones.z.classes: 'dog'"),
        ("[[webhooks]]\nurl = 'http://127.0.0.1:1'\nlabel = 'dog'", "webhooks.0.label: 'dog'"),
        ("rgb_source = 'absent.mp4'", "door.rgb_source: expected"),
        (
            "[[webhooks]]\nurl = 'https://127.0.0.1'\nca_file = 'absent'",
            "webhooks.0.ca_file: No such file",
        ),
    ],
)
def test_a_fault_that_shows_only_in_use_is_told_with_its_line_too(running, more, fault):
    running.file.write_text(TEXT + more)
    error = until(
        lambda: (
            fault in (told := running.http.get("/cameras").json()["reload_error"] or "") and told
        )
    )
    assert error.endswith(f"(at line {len((TEXT + more).splitlines())})")


def test_a_save_that_leaves_the_file_empty_removes_no_camera(running):
    running.file.write_text("")
    until(lambda: "is empty" in (running.http.get("/cameras").json()["reload_error"] or ""), 10)
    assert "yard" in cameras(running)


def test_the_api_adds_changes_and_removes_and_keeps_comments_and_passwords(running):
    http, door = running.http, "/settings/cameras/door"
    running.file.write_text(TEXT)
    shown = http.get(door)
    assert shown.json() == {"ir_source": "(hidden)"}

    changes = shown.json() | {"zones": {"mat": {"points": SQUARE, "classes": ["person"]}}}
    first = http.patch(door, json=changes, headers={"If-Match": shown.headers["etag"]})
    assert first.json() == changes and cameras(running)["door"]["zones"] == {"mat": SQUARE}
    second = http.patch(door, json={"fps": 1}, headers={"If-Match": shown.headers["etag"]})
    assert_problem(second, 412, "changed since")

    assert http.patch("/settings/cameras/a/b", json={"threshold": 0.6}).is_success
    assert not walk_into_the_gate(running.client, "a/b")
    assert http.delete("/settings/cameras/a/b").status_code == 204
    assert http.delete("/settings/cameras/a/b").status_code == 404
    assert http.patch(door, json={"zones": None}).is_success
    assert running.file.read_text().strip() == TEXT.strip()


@pytest.mark.parametrize(
    ("changes", "status", "detail"),
    [
        ({"rgb_source": "/etc/passwd"}, 403, "--allow-source-edits"),
        ({"ir_options": {"f": "x"}}, 403, "--allow-source-edits"),
        ({"fps": -1}, 422, "door.fps"),
        ({"classes": ["dog"]}, 422, "'dog' is not one of"),
        ({"zones": {"z": [[None]]}}, 422, "TOML"),
        ({"zones": {"z" * 300_000: SQUARE}}, 413, "256 KiB"),
    ],
)
def test_a_wrong_edit_leaves_the_file_alone(running, changes, status, detail):
    running.file.write_text(TEXT)
    answer = running.http.patch("/settings/cameras/door", json=changes)
    assert_problem(answer, status, detail)
    assert running.file.read_text() == TEXT and "hunter2" not in answer.text + running.log()


def test_editing_needs_a_key(server):
    assert_problem(HTTP.patch(f"{server.url}/settings/cameras/a", json={}), 403, "needs a key")
    assert metric(server, "icfusion_cameras_file_ok") == 1


def test_a_new_source_plays_where_that_is_allowed_and_its_last_pair_is_evidence(tmp_path):
    write_clip(tmp_path / "ir.mp4", swaying("ir", 5, seconds=2), 5)
    with site(tmp_path, "[history]", "--allow-source-edits", ICFUSION_API_KEY="key") as server:
        client, key = Client(server.url, api_key="key"), {"Authorization": "Bearer key"}
        at, zones = f"{server.url}/settings/cameras/new", {"all": {"points": SQUARE}}
        zones["all"]["count_still"] = True
        HTTP.patch(at, json={"ir_source": "ir.mp4", "zones": zones}, headers=key).raise_for_status()
        assert next(client.events("new")).sensors["ir"].status == "ok"
        until(lambda: list(client.history(type="enter")))
        HTTP.delete(at, headers=key).raise_for_status()
        leave = until(lambda: next((a for a in client.history() if a.reason == "changed"), None))
        assert client.picture(leave).startswith(b"\xff\xd8")


LAYOUTS = [
    "[cameras.a] # kept\nzones.z = {0}\nfps = 2\nzones.y = {0}\n[cameras.b]\n[history]\n",
    "[cameras.a] # kept\nfps = 2\n[cameras.b]\n[history]\n[cameras.a.zones.z]\npoints = {0}\n",
    "[history] # kept\n[cameras]\na = {{ zones = {{ z = {0} }} }}\nb = {{}}\n",
    "[history] # kept\n[cameras]\na.zones.z = {0}\nb.fps = 1\na.fps = 2\n",
    "[history] # kept\n[cameras.b]\n[cameras.a]\n[cameras.a.zones]\nz = {0}",
]
shapes = st.none() | st.just(SQUARE[:3]) | st.just({"points": SQUARE[1:], "classes": ["car"]})


@given(
    st.sampled_from(LAYOUTS),
    st.sampled_from(["a", 'new "é".x']),
    st.dictionaries(st.sampled_from(["z", "y", "a.b]\n#"]), shapes),
    st.none() | st.just(3),
)
def test_any_layout_takes_any_patch(layout, camera, zones, fps):
    text = layout.format(SQUARE)
    updated = patched(text, camera, {"zones": zones, "fps": fps})
    before, after = (parse_cameras_file(each, "file") for each in (text, updated))
    old = before.cameras[camera].zones if camera in before.cameras else {}
    assert after.cameras[camera].zones.keys() == {n for n in {*old, *zones} if zones.get(n, True)}
    assert after.cameras[camera].fps == (fps or 5) and "# kept" in updated
    assert after.cameras["b"] == before.cameras["b"] and after.history
    assert camera not in tomllib.loads(patched(updated, camera, None)).get("cameras", {})


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("[cameras.a]\nzones.z = [\n[0, 0],\n[2, 0], [1, 1]]\nfps = 1", 2),
        ('[[webhooks]]\nurl = "http://a"\n\n[[webhooks]]\nurl = "ftp://b"', 5),
        ('[[webhooks]]\nurl = "http://a"\nsecret = "hunter2!"', 3),
        ("[cameras.a]\n\n[mqtt]\ntopic = 'x'", 3),
        ("[cameras.a]\nfps = = 1", 2),
        ('[cameras.a]\n[webhooks]\nurl = "http://a"', 2),
        ('[[webhooks]]\nurl = "http://a"\n[[webhooks]]\nurl = "http://a"', 4),
        ('[[webhooks]]\nurl = "http://a"\ncamera = "yrad"\n[cameras.yard]', 3),
        ('[[webhooks]]\nurl = "http://a"\nzone = "gate"\n[cameras.yard]', 3),
    ],
)
def test_a_fault_is_told_with_its_line(text, line):
    with pytest.raises(ConfigError, match=rf"at line {line}\b") as raised:
        parse_cameras_file(text, "file")
    assert "hunter2" not in str(raised.value)
