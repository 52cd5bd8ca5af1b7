"""Headless Chromium, kept off the network, and a record of what a page does in it."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # then it cannot use its sandbox
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=_OFFLINE, chromium_sandbox=not is_root
        )
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, width=1280, ready="body[data-ready]", **options):
    """The page, which must end with nothing on its console and no request but for itself."""
    page = browser.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("request", lambda request: requests.append(request.url))
    try:
        page.goto(path.as_uri())
        page.wait_for_selector(ready, timeout=20_000)
        yield page
    finally:
        page.close()
        assert complaints == []
    assert requests == [path.as_uri()]
