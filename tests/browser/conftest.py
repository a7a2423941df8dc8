"""A headless Chromium for testing the pages. `.ci/check-web` runs this folder, and plain `pytest` leaves it out."""

import contextlib
import functools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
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


class Files(SimpleHTTPRequestHandler):
    """A plain web server. A file named `NAME?N` stalls after N bytes, until `resume` is set."""

    resume = threading.Event()

    def copyfile(self, source, target):
        if query := urlsplit(self.path).query:
            target.write(source.read(int(query)))
            self.resume.wait(PATIENCE / 1000)
        with contextlib.suppress(ConnectionError):
            super().copyfile(source, target)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def checkout():
    """The address of the project's files."""
    with serving(Path(__file__).parents[2]) as address:
        yield address


@pytest.fixture
def site(tmp_path):
    """The address of `tmp_path`."""
    with serving(tmp_path) as address:
        yield address


@pytest.fixture
def resume():
    """Lets the files that have stalled go on."""
    Files.resume.clear()
    yield Files.resume.set
    Files.resume.set()
