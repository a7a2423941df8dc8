"""How long a real Chromium takes to show an .sspx file in <sspx-image>, and how much it downloads to do so.

python benchmarks/browser.py IMAGE [MAX_BYTES]     needs the `browser` extra, and chromium on PATH
"""

import functools
import gzip
import shutil
import statistics
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import sspx
from sspx.apps import compression, web

PAGES, ROUNDS = 3, 5
# From setting the source to the load event. A page's first picture also starts the worker, and fetches the weights.
STOPWATCH = """async () => {
    await import("./sspx-image.js");
    const element = document.body.appendChild(document.createElement("sspx-image"));
    const start = performance.now();
    await new Promise((onload, onerror) => Object.assign(element, { onload, onerror, src: "image.sspx" }));
    return performance.now() - start;
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def measure(browser: Browser, address: str, site: Path) -> tuple[float, float, int]:
    """Median milliseconds for a page's first picture and for its later ones, and the decoder's bytes with gzip."""
    first, later, fetched = [], [], set()
    for _ in range(PAGES):
        with browser.new_context() as context:
            context.on("request", lambda request: fetched.add(site / request.url.removeprefix(address)))
            page = context.new_page()
            page.goto(address)
            first.append(page.evaluate(STOPWATCH))
            later += [page.evaluate(STOPWATCH) for _ in range(ROUNDS)]
    sizes = [len(gzip.compress(path.read_bytes())) for path in fetched if path.suffix in (".js", ".npz")]
    return statistics.median(first), statistics.median(later), sum(sizes)


def main(path: str, max_bytes: str = "6000") -> None:
    image = sspx.read_image(path)
    settings = {f"{tune}, {max_bytes} bytes": {"tune": tune, "max_bytes": int(max_bytes)} for tune in ("looks", "psnr")}
    settings |= {"quality 75": {}, "lossless": {"max_error": 0}}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        web.copy_decoder(site := Path(folder))
        server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=site))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        print(f"{image.shape[1]} × {image.shape[0]} pixels, Chromium {browser.version}\n")
        print("| file | bytes | first picture | later pictures | download | saved page |\n|---|---|---|---|---|---|")
        for name, options in settings.items():
            (site / "image.sspx").write_bytes(data := compression.compress(image, **options))
            first, later, download = measure(browser, f"http://127.0.0.1:{server.server_port}/", site)
            sizes = f"{download / 1000:.0f} kB | {len(web.viewer_page(data, 'image.sspx').encode()) / 1000:,.0f} kB"
            print(f"| {name} | {len(data):,} | {first:,.0f} ms | {later:,.0f} ms | {sizes} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
