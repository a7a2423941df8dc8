"""Milliseconds from releasing the mouse button to the outline on the screen, and to "Saved", in a real Chromium.

python benchmarks/annotate.py [dinov2|light]     needs the `browser` extra, and chromium on PATH
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright
from skimage import data

import sspx

SHAPES = [(400, 600), (2830, 4245)]
ROUNDS = 5
PAUSE = 1000  # milliseconds between gestures, as a person takes aim
# Places on the cup of coffee, as shares of its width and height.
GESTURES = {
    "a first click": ("left", (0.48, 0.25)),
    "a removal": ("right", (0.25, 0.65)),
    "an addition": ("left", (0.22, 0.55)),
    "a box": ("left", (0.53, 0.55), (0.69, 0.83)),
}
# The page says "Saving…" when it has an outline to draw, and has drawn it by the task after the next frame.
STOPWATCH = """() => {
    const status = document.querySelector("#status");
    addEventListener("pointerup", (event) => { window.times = { start: event.timeStamp }; }, true);
    new MutationObserver(() => {
        const [{ kind }, { times }] = [status.dataset, window];
        if (times) requestAnimationFrame(() => setTimeout(() => { times[kind] ??= performance.now() - times.start; }));
    }).observe(status, { childList: true });
}"""


def settle(page: Page) -> None:
    page.wait_for_timeout(PAUSE)
    page.wait_for_selector("#stage[aria-busy=false]", timeout=300_000)


def gesture(page: Page, button: str, *places: tuple[float, float]) -> tuple[float, float]:
    box = page.locator("#picture").bounding_box()
    start, *ends = ((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in places)
    page.mouse.move(*start)
    page.mouse.down(button=button)
    for end in ends:
        page.mouse.move(*end, steps=3)
    page.mouse.up(button=button)
    settle(page)
    times = page.evaluate("window.times")
    return times["saving"], times["saved"]


def measure(page: Page, shape: tuple[int, int], model: str) -> np.ndarray:
    """The two median times of each gesture. A first round, which may compile, is left out."""
    with tempfile.TemporaryDirectory() as folder:
        sspx.write_image(Path(folder, "cup.jpg"), sspx.resize(data.coffee(), shape))
        line = [sys.executable, "-m", "sspx.apps.cli", "annotate", folder, "--no-browser", "--model", model]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                page.goto(server.stdout.readline().strip())
                page.evaluate(STOPWATCH)
                settle(page)
                rounds = []
                for _ in range(ROUNDS + 1):
                    rounds.append([gesture(page, *each) for each in GESTURES.values()])
                    assert page.locator("#objects li").count() == 2
                    for key in ("Delete", "ArrowUp", "Delete"):
                        page.keyboard.press(key)
                    settle(page)
            finally:
                server.terminate()
    return np.median(rounds[1:], axis=0)


def main(model: str = "dinov2") -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        for shape in SHAPES:
            print(f"{f'{np.prod(shape) / 1e6:.1f} megapixels':20}{'outline':>8}{'saved':>8}")
            for name, (outline, saved) in zip(GESTURES, measure(page, shape, model), strict=True):
                print(f"{name:20}{outline:8.0f}{saved:8.0f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
