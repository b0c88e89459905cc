"""Calibrating on the page."""

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.site import PHONE, click_on, drag_on, fractions_of, near, press
from tests.streams.rig import swaying, write_clip
from tests.support import until

SEEN_BY_THERMAL = [0.125, 0.125, 0.875, 0.875]
"""Of the RGB frame. Its stream is square, so the pair is refused until it is calibrated."""
NARROW = '[cameras.gate]\nrgb_source = "rgb.mp4"\nir_source = "narrow.mp4"\nfps = 2'


@pytest.fixture
def narrow(site):
    if not (clip := site.folder / "narrow.mp4").exists():
        frames = (frame[60:420, 80:560] for frame in swaying("ir", 5))
        write_clip(clip, (cv2.resize(frame, (360, 360)) for frame in frames), 5)
    site.use(NARROW)


def saved_view(site):
    corners = np.array(site.saved()["gate"]["homography"]) @ [[0, 360], [0, 360], [1, 1]]
    return (corners[:2] / corners[2]).T.ravel() / [640, 480, 640, 480]


def blended_view(page):
    return fractions_of(page.locator("#blend .overlay"), page.locator("#blend .stage"))


def test_clicked_points_mend_a_camera_that_was_refused(site, narrow, visit):
    page = visit(site, "#live/gate")
    expect(page.locator("#view .poor")).to_contain_text("Calibrate this camera")
    page.get_by_role("link", name="Calibrate").click()
    rgb, ir = page.locator("figure .stage").first, page.locator("figure .stage").last
    expect(ir.locator(".picture")).to_be_visible()
    spots = np.array([[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]])
    click_on(rgb, *(0.125 + 0.75 * spots))
    click_on(ir, *spots[:3], (0.3, 0.7))
    expect(page.locator("#outcome")).to_contain_text("The points disagree")
    expect(page.get_by_role("button", name="Save")).to_be_disabled()
    drag_on(ir, (0.3, 0.7), spots[3])
    expect(page.locator("#outcome")).to_contain_text("It fits")
    assert blended_view(page) == near(SEEN_BY_THERMAL, 0.01)
    assert "homography" not in site.saved()["gate"]

    site.api.patch("/settings/cameras/gate", json={"threshold": 0.5})
    press(page, "Save")
    expect(page.locator("#outcome")).to_contain_text("someone else")
    press(page, "Save")
    expect(page.locator("#outcome")).to_contain_text("Saved")
    assert saved_view(site) == near(SEEN_BY_THERMAL, 0.01)
    until(lambda: site.api.get("/cameras/gate/view").is_success)

    press(page, "Go back to the old calibration")
    expect(page.locator("#outcome")).to_contain_text("as it was before")
    assert site.saved()["gate"].keys() == {"rgb_source", "ir_source", "fps", "threshold"}


def test_the_automatic_fit_is_shown_before_it_is_saved(site, narrow, visit):
    page = visit(site, "#calibrate/gate", **PHONE)
    expect(page.locator("#blend .picture")).to_be_visible()
    assert blended_view(page) == near([0, 0, 1, 1])
    page.route("**/calibration", lambda route: route.continue_(post_data={"seconds": 2}))
    press(page, "Fit automatically")
    expect(page.locator("#outcome")).to_contain_text("It fits", timeout=60_000)
    assert blended_view(page) == near(SEEN_BY_THERMAL, 0.01)
    press(page, "Save")
    expect(page.locator("#outcome")).to_contain_text("Saved")
    assert saved_view(site) == near(SEEN_BY_THERMAL, 0.01)
