"""The web page, in Chromium. Set ICFUSION_SCREENSHOTS to a folder to keep pictures of it."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.page.site import KEY, running_site
from tests.support import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]  # fmt: skip

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture(scope="package")
def running_server(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("site")) as server:
        yield server


@pytest.fixture
def site(running_server):
    """One server for all tests. Each sets its cameras, and leaves none running."""
    yield running_server
    running_server.use("")


@pytest.fixture
def visit(browser, request):
    """Opens a server's page, which must then make no outside request and raise no error."""
    pages, faults = [], []

    def open_page(server, place="", key=KEY, **settings):
        pages.append(page := browser.new_page(**settings))
        own = server.url, f"blob:{server.url}", "data:"
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "console", lambda note: "Content Security" in note.text and faults.append(note.text)
        )
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.on("request", lambda r: KEY in r.url and faults.append(r.url))
        if key:
            page.add_init_script(f"sessionStorage.setItem('key', {key!r})")
        page.goto(f"{server.url}/{place}")
        return page

    yield open_page
    for page in pages:
        if folder := os.environ.get("ICFUSION_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
        fits = page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        planted = page.locator("img[src=x]").count()
        page.close()
        assert fits and not planted
    assert not faults
