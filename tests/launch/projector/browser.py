"""A real Chromium, found on PATH."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

PROJECTOR, OLD_PROJECTOR, LAPTOP = (1920, 1080), (1024, 768), (1366, 660)
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# What sticks out of the window, or is cut off within its own box.
_OVERFLOWING = """() => [...document.querySelectorAll('header *, main *, footer *')].filter(node => {
    const box = node.getBoundingClientRect();
    const cut = node.matches('.cell, #banner, #rules, #key, footer') && node.scrollWidth > node.clientWidth + 1;
    return box.width && (cut || box.right > innerWidth + 1 || box.bottom > innerHeight + 1);
}).map(node => node.outerHTML.slice(0, 80))"""


@contextmanager
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


@contextmanager
def visiting(browser, url, size=PROJECTOR):
    """The page. It fails on a script's error, a dialog, or a request to anywhere else."""
    page, faults = browser.new_page(viewport=dict(zip(("width", "height"), size, strict=True))), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert not faults


def overflowing(page):
    return page.evaluate(_OVERFLOWING)
