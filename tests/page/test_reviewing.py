"""Marking alarms and frames."""

from playwright.sync_api import expect

from tests.page.site import GATE, MARKUP, PHONE, drag_on, near, press


def saved(site):
    return site.api.get("/reviews").json()["reviews"]


def test_a_verdict_is_about_the_alarms_own_box_and_can_be_taken_back(site, visit):
    site.use_history("yard")
    alarm = site.walk("yard")[0]
    page = visit(site, "#alarms", **PHONE)
    false = page.get_by_role("button", name="False").first
    false.click()
    expect(false).to_have_attribute("aria-pressed", "true")
    [review] = saved(site)
    verdicts = {mark["track_id"]: mark["verdict"] for mark in review["marks"]}
    assert verdicts.pop(alarm["track_id"]) == "false" and set(verdicts.values()) == {None}

    page.locator(".alarm > a").first.click()
    expect(page.locator(".title").get_by_role("button", pressed=True)).to_have_text("False")
    press(page, "False")
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)
    assert {mark["verdict"] for mark in saved(site)[0]["marks"]} == {None}


def test_a_live_frame_is_saved_corrected_and_deleted(site, visit):
    site.use_history(more=GATE)
    page = visit(site, "#live/gate")
    expect(page.locator(".large .box")).to_have_count(3)
    press(page, "Save this frame")
    expect(page.locator(".mark")).to_have_count(3)
    stage, before = page.locator(".stage"), saved(site)[0]["marks"]

    drag_on(stage, (0.7, 0.1), (0.6, 0.3))
    page.get_by_label("Label of box 4").select_option(MARKUP)
    press(page, "Box 1")
    for key in ("Tab", "Shift+ArrowLeft"):
        page.keyboard.press(key)
    page.locator(".mark-list li").nth(1).get_by_role("button", name="False").click()
    press(page, "Save")
    expect(page.locator("#state")).to_have_text("Saved")
    [review] = saved(site)
    marks = review["marks"]
    assert [mark["verdict"] for mark in marks] == ["right", "false", None, "right"]
    x1, *rest = before[0]["corners"]
    assert marks[0]["corners"] == near([x1 - 0.02, *rest], 0.001)
    assert (marks[3]["label"], marks[3]["corners"]) == (MARKUP, near([0.6, 0.1, 0.7, 0.3]))

    site.api.put(f"/reviews/{review['id']}", json={"marks": marks[:2], "revision": 2})
    press(page, "The rest are right")
    press(page, "Save")
    expect(page.get_by_text("someone else has reviewed")).to_be_visible()
    expect(page.locator(".mark")).to_have_count(2)

    page.locator("header").get_by_role("link", name="Reviews").click()
    expect(page.locator(".alarm b")).to_have_text("1 false, 1 right")
    expect(page.locator("canvas")).to_have_accessible_name("RGB and thermal")
    page.locator(".alarm a").click()
    press(page, "Delete this review")
    press(page, "Delete")
    expect(page.locator("#total")).to_have_text("0 frames")
