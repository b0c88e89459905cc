"""Adding a camera by its addresses, and removing it."""

from playwright.sync_api import expect

from tests.page.site import GATE, MARKUP, PHONE
from tests.streams.rig import PASSWORD, RtspServer
from tests.support import HTTP, free_port, until


def try_addresses(page, rgb, ir):
    page.get_by_label("RGB address").fill(rgb)
    page.get_by_label("Thermal address").fill(ir)
    page.get_by_label("Thermal address").press("Enter")


def test_a_camera_is_tested_added_and_removed(site, visit, tmp_path):
    rtsp, page = RtspServer(tmp_path), visit(site, "#live")
    page.get_by_role("link", name="Add a camera").click()
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("User").fill("admin")
    page.get_by_label("Password").fill("p@ss/word")
    address, finding = f"rtsp://127.0.0.1:{rtsp.port}/visible", page.locator("#view [role=status]")
    with rtsp.running() as streams, rtsp.playing("visible", site.folder / "rgb.mp4"):
        until(lambda: "is publishing" in streams.log())
        try_addresses(page, address, "ir.mp4")
        expect(finding).to_contain_text("RGB: The login was refused")
        expect(page.locator("figure .chip")).to_have_text(["failed", "ok"])

        page.get_by_label("Password").fill(PASSWORD)
        expect(page.get_by_role("button", name="Add")).to_have_count(0)
        page.get_by_label("Password").press("Enter")
        expect(finding).to_have_text("The connection works.")
        expect(page.locator("figcaption").first).to_contain_text("640 × 480")  # noqa: RUF001
        assert site.saved() == {}

        page.get_by_role("button", name="Add the camera").click()
        expect(page.locator(".large .tag").first).to_contain_text("#")
        assert site.saved() == {MARKUP: {"rgb_source": rtsp.url("visible"), "ir_source": "ir.mp4"}}
        assert PASSWORD not in site.log() and "p@ss" not in site.log()

        page.get_by_role("button", name="Remove this camera").click()
        page.get_by_role("dialog").get_by_role("button", name="Remove").click()
        expect(page.get_by_text("No camera has a source yet")).to_be_visible()
    assert site.saved() == {}


def test_it_says_what_is_wrong_and_overwrites_no_camera(site, visit):
    site.use(GATE)
    page, before = visit(site, "#add", **PHONE), site.saved()
    finding = page.locator("#view [role=status]")
    page.get_by_label("Name").fill("gate")
    try_addresses(page, f"rtsp://127.0.0.1:{free_port()}/visible", "192.0.2.10")
    expect(finding).to_contain_text("RGB: Connection refused.")
    expect(finding).to_contain_text("Thermal: Expected a URL")
    try_addresses(page, "ir.mp4", "rgb.mp4")
    expect(finding).to_contain_text("swapped")
    page.get_by_role("button", name="Add it all the same").click()
    expect(page.locator("form [role=alert]:visible")).to_have_text(
        "There is already a camera of that name."
    )
    assert site.saved() == before


def test_without_leave_it_says_how_to_get_it_and_opens_nothing(visit, server):
    page = visit(server, "#add", key=None)
    expect(page.locator("#view h2")).to_contain_text(
        "ICFUSION_API_KEY set, --cameras cameras.toml, and --allow-source-edits"
    )
    answer = HTTP.post(f"{server.url}/settings/test", json={"rgb_source": "rgb.mp4"})
    assert answer.status_code == 403
