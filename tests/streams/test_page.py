"""The web page, in Chromium. Set ICFUSION_SCREENSHOTS to a folder to keep pictures of it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.streams.test_live import DOOR, cameras_file
from tests.support import (
    IR,
    RGB,
    assert_finds_the_sample,
    environment,
    program,
    serving,
    starter_with,
)

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]  # fmt: skip

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture(scope="module")
def site(clips, tmp_path_factory):
    """With a key, and with markup in a label and in a camera's and a zone's name."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "model.onnx").write_bytes(starter_with(labels=("person", MARKUP, "bicycle")))
    gate = {"rgb_source": clips / "rgb.mp4", "ir_source": clips / "ir.mp4", "fps": 2, **DOOR}
    gate[f'zones."{MARKUP}"'] = [[0.55, 0.7], [1, 0.7], [1, 0.95], [0.5, 0.95]]
    cameras = {MARKUP: gate, "yard": {"ir_source": "/dev/video-none"}}
    arguments = *cameras_file(folder, **cameras), "--model", folder / "model.onnx"
    with serving(*arguments, ICFUSION_API_KEY="s3cret") as server:
        yield server


@pytest.fixture
def visit(browser, request):
    """Opens a server's page, which must then make no outside request and raise no error."""
    pages, faults = [], []

    def open_page(server, place="", **settings):
        pages.append(page := browser.new_page(**settings))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "console", lambda note: "Content Security" in note.text and faults.append(note.text)
        )
        page.on(
            "request", lambda r: r.url.startswith((server.url, "data:")) or faults.append(r.url)
        )
        page.on("request", lambda r: "s3cret" in r.url and faults.append(r.url))
        page.goto(f"{server.url}/{place}")
        return page

    yield open_page
    for page in pages:
        if folder := os.environ.get("ICFUSION_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.close()
    assert not faults


def test_the_sample_by_keyboard_alone(visit, server):
    page = visit(server)
    expect(page.locator("#model")).to_contain_text("starter")
    for _ in range(6):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("3 detections")
    expect(page.locator("#timings")).to_contain_text("inference")
    for sensor in ("rgb", "ir"):
        stage = page.locator(f"#{sensor}-stage")
        frame, car = (
            stage.bounding_box(),
            max(
                (box.bounding_box() for box in stage.locator(".box").all()),
                key=lambda box: box["x"],
            ),
        )
        assert (car["x"] - frame["x"]) / frame["width"] == pytest.approx(370 / 640, abs=0.02)
        assert (car["y"] - frame["y"]) / frame["height"] == pytest.approx(232 / 480, abs=0.02)

    for key in [*["Tab"] * 4, *["ArrowRight"] * 10, "Tab", "End"]:
        page.keyboard.press(key)
    expect(page.locator("#rgb-stage img").nth(1)).to_have_css("opacity", "0.5")
    expect(page.locator(".box")).to_have_count(0)
    page.get_by_role("slider", name="Threshold").fill("0.6")
    expect(page.locator(".box")).to_have_count(6)


def test_a_dropped_pair_and_code_that_runs(visit, server, tmp_path):
    names = {"rgb": "it's $HOME; a,b.jpg", "ir": "gate_ir.png"}
    for name, source in zip(names.values(), (RGB, IR), strict=True):
        (tmp_path / name).write_bytes(source.read_bytes())
    page = visit(server, color_scheme="dark")
    expect(page.locator("#model")).to_contain_text("starter")
    page.evaluate(
        """files => {
          const dataTransfer = new DataTransfer();
          for (const [name, bytes] of files)
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [[name, list((tmp_path / name).read_bytes())] for name in reversed(names.values())],
    )
    expect(page.locator("#count")).to_have_text("3 detections")

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment(), text=True)

    assert_finds_the_sample(json.loads(run("sh", "-c", page.inner_text("#curl")))["detections"])
    assert run(sys.executable, "-c", page.inner_text("#python")).count("Detection(") == 3

    page.click("#swap")
    expect(page.locator("#error")).to_contain_text("swapped")
    page.click("#clear")
    page.set_input_files("#ir-file", IR)
    expect(page.locator("#try .chip")).to_have_text(["missing", "ok"])


@pytest.mark.parametrize("width", [360, 1280])
def test_a_key_the_live_view_and_markup_as_text(visit, site, width):
    page = visit(site, viewport={"width": width, "height": 800})
    for key in ("wrong", "s3cret"):
        expect(page.locator("#key")).to_be_focused()
        page.keyboard.type(f"{key}\n")
        expect(page.locator("#key-error")).to_have_text("That key is wrong.")
    page.click("#sample")
    expect(page.locator("#detections")).to_contain_text(MARKUP)
    expect(page.locator("#curl")).to_contain_text("$ICFUSION_API_KEY")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.click("text=Live cameras")
    gate, yard = page.locator(".camera").first, page.locator(".camera").last
    expect(gate.locator("h2")).to_have_text(f"{MARKUP}live")
    expect(gate.locator("polygon")).to_have_count(2)
    expect(gate.locator(".stage").first).to_contain_text(f"{MARKUP}: 1")
    expect(gate.locator(".stage").last).to_contain_text("person #")
    first = gate.locator("img").first.get_attribute("src")
    expect(gate.locator("img").first).not_to_have_attribute("src", first)
    expect(yard.locator(".error")).to_contain_text("ir: No such file")
    assert page.locator("img[src=x]").count() == 0
