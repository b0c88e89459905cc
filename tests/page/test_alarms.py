"""The history, on the page."""

import csv

import numpy as np
from playwright.sync_api import expect

from tests.page.site import MARKUP, PHONE, fractions_of, near, press

RED_IN_THE_MIDDLES = """canvas => [0, 320].map(left => canvas.getContext("2d")
  .getImageData(left + 160, 125, 1, 1).data[0])"""


def test_alarms_come_live_and_are_filtered_and_counted(site, visit):
    site.use_history("yard", MARKUP)
    site.walk("yard")
    page = visit(site, "#alarms")
    headlines = page.locator(".alarm b")
    expect(headlines).to_have_text(["Person entered gate", "Person crossed fence, going right"])
    expect(page.locator("canvas").first).to_have_accessible_name("RGB and thermal")
    coat, heat = page.locator("canvas").first.evaluate(RED_IN_THE_MIDDLES)
    assert 110 < coat < 190 and heat > 200  # each close-up has the walker's chest in its middle

    page.locator(".alarm").first.hover()
    site.walk(MARKUP)
    expect(page.locator("#total")).to_have_text("4 alarms in this period")
    expect(headlines).to_have_count(2)  # none moves from under the pointer
    page.mouse.move(0, 0)
    expect(headlines).to_have_count(4)

    page.get_by_role("combobox", name="Camera").select_option(MARKUP)
    page.get_by_label("Kind").select_option("Crossings")
    page.reload()
    expect(page.locator(".alarm small")).to_contain_text([MARKUP])
    expect(headlines).to_have_text(["Person crossed fence, going right"])
    page.get_by_role("button", name="1 alarm,").click()
    expect(page.get_by_role("button", name="Show the whole period")).to_be_visible()
    expect(headlines).to_have_count(1)
    with page.expect_download() as download:
        press(page, "Download CSV")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["camera"], row["type"]) for row in rows] == [(MARKUP, "cross")]


def test_an_alarm_has_a_link_of_its_own(site, visit):
    site.use_history("yard")
    alarm = site.walk("yard")[0]
    page = visit(site, f"#alarms/{alarm['id']}", **PHONE)
    expect(page.locator("#view h1")).to_contain_text("Person entered gate")
    for stage in page.locator(".stage").all():
        picked = fractions_of(stage.locator(".picked"), stage)
        assert picked == near(np.divide(alarm["box"], [640, 480] * 2))
    page.goto(f"{site.url}/#alarms/7")
    expect(page.locator("#view .notice")).to_contain_text("no such event")


def test_a_long_history_has_pages_and_a_true_chart(site, visit):
    ages_h = [1.5] * 30 + [30] * 3
    site.use_history("yard", alarms_ago_h=ages_h)
    page = visit(site, "#alarms", **PHONE)
    expect(page.locator(".alarm")).to_have_count(24)
    press(page, "Show older alarms")
    expect(page.locator(".alarm")).to_have_count(30)
    expect(page.get_by_role("button", name="Show older alarms")).to_be_hidden()

    page.get_by_label("Period").select_option("Last 7 days")
    expect(page.locator("#total")).to_have_text("33 alarms in this period")
    bars = page.locator(".bars button:enabled")
    low, high = (bar.locator("span").bounding_box()["height"] for bar in bars.all())
    assert low / high == near(0.1)
    bars.first.press("Enter")
    expect(page.locator(".alarm")).to_have_count(3)


def test_without_a_history_it_says_how_to_get_one(site, visit):
    expect(visit(site, "#alarms").locator("#view")).to_contain_text("[history]")


def test_counts_refuse_too_many_steps(site):
    answer = site.api.get("/events/counts", params={"since": 0, "until": 2000, "step_s": 1})
    assert answer.status_code == 422 and "1 to 1000 steps" in answer.json()["detail"]
