"""The JavaScript decoder, as a function `ask(question, data, **options)`. examine.mjs has the questions."""

import base64
import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

HERE = Path(__file__).parent


def asking(send):
    def ask(question, data, **options):
        answer = {"refusal": None} | send([question, base64.b64encode(data).decode(), options])
        assert "fault" not in answer, answer["fault"]
        if "array" in answer:
            flat = np.frombuffer(base64.b64decode(answer["array"]), answer["dtype"])
            answer["array"] = flat.reshape(answer.get("shape", -1))
        return SimpleNamespace(**answer)

    return ask


@pytest.fixture(scope="session")
def node():
    with subprocess.Popen(["node", HERE / "answer.mjs"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def send(question):
            process.stdin.write(json.dumps(question).encode() + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        yield asking(send)


@pytest.fixture(scope="session")
def chromium(browser, checkout):
    page = browser.new_page()
    page.goto(f"{checkout}/tests/browser/decoder/")
    yield asking(lambda question: page.evaluate("async (q) => (await import('./examine.mjs')).examine(q)", question))
    page.close()


@pytest.fixture(params=["node", "chromium"])
def ask(request):
    return request.getfixturevalue(request.param)
