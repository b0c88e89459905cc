"""`icfusion demo`, as a newcomer meets it."""

import re

from playwright.sync_api import expect

from tests.support import HTTP, ICFUSION, icfusion, serving, until


def test_it_raises_alarms_with_no_camera(visit, tmp_path):
    with serving(command=(*ICFUSION, "demo"), cwd=tmp_path, ICFUSION_DEVICE="cpu") as server:
        key = re.search(r"this key: (\w+)", server.log())[1]
        page = visit(server, key=key)
        expect(page.locator(".camera .picture:visible")).to_have_count(2)

        def raised():
            answer = HTTP.get(f"{server.url}/events", headers={"Authorization": f"Bearer {key}"})
            return {(each["type"], each["zone"]) for each in answer.json()["events"]}

        until(lambda: raised() >= {("enter", "entrance"), ("cross", "kerb"), ("enter", "store")})


def test_it_writes_into_no_folder_of_the_users(tmp_path):
    (tmp_path / "cameras.toml").write_text("# mine")
    assert "holds other files" in icfusion("demo", tmp_path, succeeds=False).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["cameras.toml"]
