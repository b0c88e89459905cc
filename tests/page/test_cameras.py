"""The wall of live cameras."""

import signal
from itertools import combinations

from playwright.sync_api import expect

from tests.page.site import GATE, MARKUP, PHONE, SOURCES, near

STILL_ZONE = "{ points = [[0.05, 0.6], [0.5, 0.6], [0.5, 1], [0.05, 1]], count_still = true }"
RULES = f"""
zones.constructor = {STILL_ZONE}
zones."{MARKUP}" = [[0.05, 0.9], [1, 0.9], [1, 1], [0.05, 1]]
lines.toString = [[0.97, 0.5], [0.97, 1]]
"""


def overlap(a, b):
    return min(a[2], b[2]) - max(a[0], b[0]) > 1e-3 and min(a[3], b[3]) - max(a[1], b[1]) > 1e-3


def test_pictures_are_large_and_every_label_can_be_read(site, visit):
    site.use(f"{GATE}{RULES}\n[cameras.'a/b?#{MARKUP}']\n{SOURCES}")
    page = visit(site)
    gate = page.locator(".camera").first
    counts = ["constructor: 2", f"{MARKUP}: 0", "toString: ← 0  → 0"]
    expect(gate.locator(".counts li")).to_have_text(counts)
    assert gate.locator(".stage").bounding_box()["width"] > 600
    first = gate.locator(".picture").get_attribute("src")
    expect(gate.locator(".picture")).not_to_have_attribute("src", first)

    page.set_viewport_size(PHONE["viewport"])
    page.wait_for_timeout(100)
    frame, *tags = gate.locator(".stage").evaluate(
        """stage => [stage, ...stage.querySelectorAll(".tag")].map(node => {
          const { left, top, right, bottom } = node.getBoundingClientRect();
          return [left, top, right, bottom];
        })"""
    )
    assert len(tags) >= 5 and not any(overlap(*pair) for pair in combinations(tags, 2))
    assert all(frame[0] <= x1 and x2 <= frame[2] + 1 and y2 <= frame[3] + 1
               for x1, _, x2, y2 in tags)  # fmt: skip

    page.set_viewport_size({"width": 1280, "height": 900})
    page.get_by_role("link", name=f"a/b?#{MARKUP}").press("Enter")
    picture = page.locator(".large .picture")
    expect(picture).to_have_attribute("alt", "RGB frame")
    assert picture.bounding_box()["width"] > 850
    page.get_by_role("button", name="Blend").click()
    expect(page.locator(".large .overlay")).to_have_css("opacity", "0.5")
    page.get_by_role("button", name="Thermal").click()
    expect(picture).to_have_attribute("alt", "Thermal frame")


def test_what_is_unknown_is_not_zero_and_rules_lie_on_the_picture_that_works(site, visit):
    door = "zones.door = [[0.25, 0.5], [0.5, 0.5], [0.5, 0.75], [0.25, 0.75]]"
    site.use(f"""
        [cameras.dead]
        ir_source = "/dev/video-none"
        {door}
        [cameras.half]
        rgb_source = "/dev/video-none"
        ir_source = "ir.mp4"
        fps = 1
        rgb_size = [1280, 960]
        ir_size = [640, 480]
        homography = [[1, 0, 320], [0, 1, 240], [0, 0, 1]]
        {door}
    """)
    tiles = visit(site).locator(".camera")
    dead, half = tiles.first, tiles.last
    expect(dead.locator(".chip")).to_have_text("offline")
    expect(dead.locator(".counts")).to_have_text("door: unknown")
    expect(dead.locator(".notice")).to_contain_text("Thermal: No such file")
    expect(half.locator(".picture")).to_have_attribute("alt", "Thermal frame")
    expect(half.locator(".notice")).to_contain_text("RGB: No such file")
    points = half.locator("polygon").get_attribute("points").replace(",", " ").split()
    assert list(map(float, points)) == near([0, 0.5, 0.5, 0.5, 0.5, 1, 0, 1])


def test_a_silent_server_is_not_called_live_and_the_page_recovers(site, visit):
    site.use(GATE + RULES)
    page = visit(site)
    chip = page.locator(".camera .chip")
    expect(page.locator(".counts")).to_contain_text("constructor: 2")
    site.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#trouble")).to_contain_text("The server does not answer")
        expect(chip).to_have_text("unknown")
        expect(page.locator(".stage-note")).to_contain_text("Not live")
        expect(page.locator(".counts")).to_contain_text("constructor: unknown")
    finally:
        site.process.send_signal(signal.SIGCONT)
    expect(page.locator("#trouble")).to_be_hidden()
    expect(page.locator(".stage-note")).to_be_hidden()

    page.route("**/view", lambda route: route.abort())
    expect(chip).to_have_text("stale")


def test_a_cameras_rate_and_threshold_are_set_beside_its_picture(site, visit):
    site.use(GATE)
    page = visit(site, "#live/gate")
    expect(page.get_by_label("Pairs a second")).to_have_value("2")
    page.get_by_label("Pairs a second").fill("1")
    page.get_by_label("Threshold").fill("0.99")
    page.get_by_label("Threshold").press("Enter")
    expect(page.locator("form [role=status]")).to_have_text("Saved, and in effect")
    assert (site.saved()["gate"]["fps"], site.saved()["gate"]["threshold"]) == (1, 0.99)


def test_a_wrong_cameras_file_is_told(site, visit):
    page = visit(site)
    (site.folder / "cameras.toml").write_text("[cameras.gate]\nfsp = 2")
    expect(page.locator("#faults")).to_contain_text("fsp: unknown key")
