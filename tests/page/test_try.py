"""Trying a pair, and the key."""

import json
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from icfusion.frames.palettes import Palette
from tests.page.site import KEY, MARKUP, PHONE, fractions_of, near
from tests.support import IR, RGB, encoded, environment

DROP = """(target, files) => {
  const dataTransfer = new DataTransfer();
  for (const name of files) dataTransfer.items.add(new File([window.bytes[name]], name));
  target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def choose(page, **files):
    for sensor, (name, content) in files.items():
        page.set_input_files(f"#{sensor}-file", {"name": name, "mimeType": "", "buffer": content})


def test_a_key_and_the_sample_by_keyboard_alone_on_a_phone(site, visit):
    page = visit(site, key=None, **PHONE)
    for key in ("wrong", KEY):
        expect(page.locator("#key")).to_be_focused()
        page.keyboard.type(f"{key}\n")
        expect(page.locator("#key-error")).to_have_text("That key is wrong.")
    expect(page.locator("#sample")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("3 detections")
    expect(page.locator("#detections")).to_contain_text(MARKUP)
    for stage in page.locator(".stage").all():
        car = max(fractions_of(box, stage) for box in stage.locator(".box").all())
        assert car[:2] == near([370 / 640, 232 / 480], 0.03)

    page.get_by_role("slider", name="Blend").fill("50")
    expect(page.locator("#rgb-stage .overlay")).to_have_css("opacity", "0.5")
    page.get_by_role("slider", name="Threshold").press("End")
    expect(page.locator(".box")).to_have_count(0)


@pytest.mark.parametrize("names", [("X.jpg", "X.jpg"), ("it's $HOME; a,b.jpg", "gate_ir.png")])
def test_the_code_runs_as_shown(site, visit, tmp_path, names):
    page = visit(site)
    choose(page, rgb=(names[0], RGB.read_bytes()), ir=(names[1], IR.read_bytes()))
    expect(page.locator("#try .chip")).to_have_text(["ok", "ok"])
    paths = ("rgb/X.jpg", "ir/X.jpg") if names[0] == names[1] else names
    expect(page.locator("#answer")).to_contain_text(f"holds {paths[0]} and {paths[1]}.")
    for path, source in zip(paths, (RGB, IR), strict=True):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(source.read_bytes())

    def run(*command):
        variables = environment(ICFUSION_API_KEY=KEY)
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

    assert len(json.loads(run("sh", "-c", page.inner_text("#curl")))["detections"]) == 3
    assert run(sys.executable, "-IS", "-c", page.inner_text("#python")).count("'score'") == 3


def test_each_refusal_comes_with_what_mends_it(site, visit):
    page, rgb, ir = visit(site), ("a.jpg", RGB.read_bytes()), ("b.png", IR.read_bytes())
    error, chips = page.locator("#error"), page.locator("#answer:visible .chip")
    squat = "c.png", encoded(np.asarray(Image.open(IR).resize((640, 300))))
    photograph = "d.jpg", RGB.read_bytes()
    for files, words, mend in [
        ({"rgb": ir, "ir": rgb}, "swapped", "Swap the frames"),
        ({"rgb": rgb, "ir": squat}, "640x300", "They show the same view"),
        ({"ir": photograph}, "no thermal palette", "Take brighter as hotter"),
    ]:
        choose(page, **files)
        expect(error).to_contain_text(words)
        assert "=" not in error.inner_text()
        error.get_by_role("button", name=mend).click()
        expect(chips).to_have_text(["ok", "ok"])
    choose(page, rgb=("notes.txt", b"some words"))
    expect(error).to_contain_text("notes.txt is not a picture")
    expect(chips).to_have_count(0)


def test_a_file_goes_where_it_is_dropped_and_can_be_removed(site, visit):
    page = visit(site)
    page.click("#sample")
    expect(page.locator("#count")).to_have_text("3 detections")
    page.evaluate("async () => window.bytes = {'7.png': await (await fetch("
                  "'page/samples/ir.png')).blob()}")  # fmt: skip
    page.locator("#ir-stage .picture").evaluate(DROP, ["7.png"])
    expect(page.locator(".drop .faint")).to_have_text(["samples/rgb.jpg", "7.png"])
    page.get_by_role("button", name="Remove the RGB frame").click()
    expect(page.locator("#answer:visible .chip")).to_have_text(["missing", "ok"])


def test_a_dropped_folder_is_named_as_the_cause(site, visit, tmp_path):
    page = visit(site)
    expect(page.locator("#sample")).to_be_visible()
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
    expect(page.locator("#error")).to_contain_text("That is a folder")


def test_a_camera_brings_its_threshold(site, visit):
    site.use("[cameras.strict]\nthreshold = 0.99")
    page = visit(site)
    page.click("#sample")
    expect(page.locator("#count")).to_have_text("3 detections")
    page.select_option("#camera", "strict")
    expect(page.locator("#count")).to_have_text("0 detections")
    expect(page.locator("#threshold")).to_have_value("0.99")


def test_a_slow_server_shows_no_old_boxes_and_a_dead_one_is_named(site, visit):
    page, held = visit(site), []
    page.click("#sample")
    expect(page.locator("#count")).to_have_text("3 detections")
    page.route("**/view?*", lambda route: held.append(route))
    choose(page, rgb=("next.jpg", RGB.read_bytes()))
    expect(page.locator("#hint")).to_have_text("Detecting…")
    expect(page.locator("#answer")).to_be_hidden()

    page.context.set_offline(True)
    page.click("#sample")
    expect(page.locator("#error")).to_contain_text("The server cannot be reached")
    for route in held:
        route.abort()


def test_it_offers_the_palettes_that_the_server_knows(site, visit):
    options = visit(site).locator("#palette option")
    expect(options.first).to_have_text("automatic")
    assert {"auto", *options.all_inner_texts()[1:]} == set(get_args(Palette))
