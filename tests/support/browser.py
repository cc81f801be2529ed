"""Pages opened in a real browser. Import the `open_page` fixture into a conftest.py to use it."""

import os
import shutil
from pathlib import Path

import pytest

DESKTOP = 1200
PHONE = 375

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def find_chromium():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def open_checked(browser, path, width):
    """Open a file, and fail on a console error, a dialog, any request, or sideways scrolling."""
    address = Path(path).resolve().as_uri()
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    faults, requests = [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


def first_screen(page):
    """The text of the paragraphs that can be read whole without scrolling."""
    texts = page.eval_on_selector_all(
        "h1, h2, p, li",
        """parts => parts.filter(part => part.getBoundingClientRect().bottom <= innerHeight)
            .map(part => part.innerText)""",
    )
    return " ".join(" ".join(texts).split())


# Playwright runs an event loop in this thread while it is open, so it must not outlive the module.
@pytest.fixture(scope="module")
def open_page():
    """`open_page(path, width)` gives a Playwright page that has passed `open_checked`."""
    chromium = find_chromium()
    if chromium is None:
        pytest.skip("Chromium is not installed: put it on PATH, or name it in CHROMIUM")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=_QUIET)
        yield lambda path, width=DESKTOP: open_checked(browser, path, width)
        browser.close()
