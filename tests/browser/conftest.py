"""A headless Chromium for testing the pages. `.ci/check-web` runs this folder, and plain `pytest` leaves it out."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 120_000  # milliseconds: with an empty cache, a server's first answer waits for the compiler

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or pytest.fail("there is no chromium on PATH; .ci/check-web installs it")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def context(browser):
    """A fresh profile, whose `new_page()` opens a tab. An uncaught exception or a remote request fails the test."""
    faults = []

    def check_is_local(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1", "localhost"):
            faults.append(f"the page does not work offline: it asks for {request.url}")

    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("request", check_is_local)
        yield context
    assert faults == []


@pytest.fixture
def page(context):
    return context.new_page()
