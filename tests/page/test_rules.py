"""Drawing rules."""

from playwright.sync_api import expect

from tests.page.site import GATE, MARKUP, PHONE, click_on, drag_on, near, press, spot
from tests.support import RGB, until

SQUARE = [[0.1, 0.6], [0.4, 0.6], [0.4, 0.9], [0.1, 0.9]]
DOOR = f"[cameras.gate]\nzones.door = {SQUARE} # by the steps\n"


def save(page):
    press(page, "Save")
    expect(page.locator("#state")).to_have_text("Saved, and in effect")


def test_what_is_drawn_takes_effect_and_can_be_undone(site, visit):
    site.use(GATE)
    page = visit(site, "#rules/gate", timezone_id="Europe/Berlin")
    stage = page.locator(".stage")
    expect(stage.locator(".picture")).to_be_visible()
    press(page, "Add a zone")
    click_on(stage, *SQUARE, SQUARE[0])
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("person").check()
    page.get_by_label("Count what has never moved").check()
    press(page, "Add a line")
    click_on(stage, (0.6, 0.5), (0.6, 0.95))
    page.get_by_label("Direction").select_option("left")
    page.get_by_label("Schedule").fill("mon-fri 18:00-07:00; sat,sun")
    press(page, "Add a mask")
    click_on(stage, (0.7, 0.1), (0.9, 0.1), (0.9, 0.3))
    press(page, "Finish")
    save(page)

    first = site.saved()["gate"]
    zone, line = first["zones"][MARKUP], first["lines"]["line 1"]
    assert zone == {"points": near(SQUARE, 0.005), "classes": ["person"], "count_still": True}
    assert line["direction"] == "left" and line["schedule"] == ["mon-fri 18:00-07:00", "sat,sun"]
    assert first["time_zone"] == "Europe/Berlin" and len(first["masks"]["mask 1"]) == 3
    until(lambda: site.api.get("/cameras").json()["cameras"][0]["occupancy"].get(MARKUP))

    drag_on(stage, (0.15, 0.65), (0.25, 0.65))  # the whole zone
    drag_on(stage, (0.2, 0.6), (0.1, 0.5))  # a corner
    drag_on(stage, (0.5, 0.75), (0.55, 0.75))  # the middle of a side
    page.get_by_label("person").uncheck()
    save(page)
    moved = [[0.1, 0.5], [0.5, 0.6], [0.55, 0.75], [0.5, 0.9], [0.2, 0.9]]
    assert site.saved()["gate"]["zones"][MARKUP] == {"points": near(moved), "count_still": True}

    for _ in range(4):
        page.keyboard.press("Control+z")
    save(page)
    assert site.saved()["gate"] == first


def test_by_keyboard_alone(site, visit):
    site.use("[cameras.gate]")
    page = visit(site, "#rules/gate")
    expect(page.locator("[inert]")).to_have_count(0)
    page.get_by_role("button", name="Add a zone").focus()
    for key in ["Enter", "Enter", "Shift+ArrowLeft", "Tab", "Shift+ArrowUp", "Tab", "Enter",
                "Shift+ArrowUp", "Tab", "Tab", "Delete"]:  # fmt: skip
        page.keyboard.press(key)
    page.get_by_role("button", name="Save").press("Enter")
    expect(page.locator("#state")).to_have_text("Saved, and in effect")
    points = [[0.33, 0.53], [0.48, 0.52], [0.63, 0.85], [0.33, 0.85]]
    assert site.saved()["gate"]["zones"] == {"zone 1": points}


def test_by_finger_on_a_chosen_frame_and_a_wrong_rule_is_explained(site, visit):
    site.use(DOOR)
    page = visit(site, "#rules/gate", has_touch=True, is_mobile=True, **PHONE)
    page.get_by_label("Choose one of its RGB frames").set_input_files(RGB)
    stage, screen = page.locator(".stage"), page.context.new_cdp_session(page)
    expect(stage.locator(".picture")).to_be_visible()

    def swipe(start, end):
        for step, point in (("Start", start), ("Move", end), ("End", None)):
            fingers = [dict(zip("xy", spot(stage, *point), strict=True))] if point else []
            screen.send(
                "Input.dispatchTouchEvent", {"type": f"touch{step}", "touchPoints": fingers}
            )

    page.get_by_role("button", name="door").tap()
    swipe((0.1, 0.6), (0.7, 0.8))
    press(page, "Save")
    expect(page.locator("#view .bad:visible")).to_contain_text("door: its sides cross")
    assert "line" not in page.locator("#view .bad:visible").inner_text()
    press(page, "Undo")
    swipe((0.1, 0.6), (0.1, 0.3))
    save(page)
    assert site.saved()["gate"]["zones"]["door"] == near([[0.1, 0.3], *SQUARE[1:]])
    assert "# by the steps" in (site.folder / "cameras.toml").read_text()


def test_two_editors_lose_nothing_silently(site, visit):
    site.use(DOOR)
    first, second = visit(site, "#rules/gate"), visit(site, "#rules/gate")
    for page, kind, stay in ((first, "line", "10"), (second, "mask", "20")):
        page.get_by_role("button", name="door").click()
        page.get_by_label("after a stay").fill(stay)
        press(page, f"Add a {kind}")
        press(page, "Take a ready shape")
    save(first)
    theirs = site.saved()
    press(second, "Save")
    expect(second.get_by_text("Nothing was saved")).to_contain_text("You both changed door,")
    assert site.saved() == theirs

    press(second, "Undo")  # its own mask, and not the other's line
    save(second)
    door = {"points": SQUARE, "dwell_s": 20}
    assert site.saved()["gate"] == {"zones": {"door": door}, "lines": theirs["gate"]["lines"]}
