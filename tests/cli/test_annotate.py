import json
import queue
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def leave_this_process_as_it_is(monkeypatch):
    monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
    monkeypatch.setattr("PIL.Image.MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)


def test_it_prints_an_address_on_loopback_that_serves_the_folder(command):
    line = [sys.executable, "-m", "sspx.apps.cli", "annotate", ".", "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = urlsplit(server.stdout.readline().strip())
            connection = HTTPConnection(address.netloc)
            connection.request("GET", address.path + "folder/images")
            assert address.hostname == "127.0.0.1" and json.load(connection.getresponse())["names"] == ["photo.png"]
        finally:
            server.terminate()


def test_it_binds_to_loopback_alone_and_opens_the_browser(command, monkeypatch):
    opened, bound = queue.Queue(), []
    monkeypatch.setattr("webbrowser.open", opened.put)
    monkeypatch.setattr(
        "waitress.server.BaseWSGIServer.run", lambda self: (bound.append(self.effective_host), self.close())
    )
    assert command("annotate photo.png").out.split() == [opened.get(timeout=60)] and bound == ["127.0.0.1"]


@pytest.mark.parametrize(("source", "cause"), [("missing", "No such file"), ("empty", "holds no images")])
def test_nothing_to_annotate_is_one_line(command, source, cause):
    Path("empty").mkdir()
    (complaint,) = command(f"annotate {source}", status=1).complaints
    assert source in complaint and cause in complaint


def test_a_port_in_use_is_one_line(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert command(f"annotate . --port {port}", status=1).complaints == [
            f"sspx: port {port}: Address already in use"
        ]
