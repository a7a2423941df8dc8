"""The confidence of every image's automatic figure, found in the background so that the worst can come first."""

import contextlib
import json
import threading
import time

from sspx.apps import closure, saliency
from sspx.apps.web.annotation.folder import Folder
from sspx.apps.web.annotation.photos import read_picture, stamp

CACHE = ".confidences.jsonl"
CACHE_SECONDS = 0.5  # the first answer waits so long, so that it has the ratings of an earlier run
QUIET_SECONDS = 2.0  # no image is begun this soon after an edit, because it would slow the next click
WANTED_SECONDS = 90.0  # the work stops when no page has asked for so long; a hidden tab asks once a minute


class Ratings:
    """Rates the images that have no record, one at a time and only while a page keeps asking."""

    def __init__(self, folder: Folder, model: str | None) -> None:
        self._folder, self._model = folder, model
        self._found: list[tuple[int, float | None]] = []
        self._working = threading.Lock()
        self._wanted_until = self._quiet_until = 0.0

    def since(self, count: int) -> list[tuple[int, float | None]]:
        """Each image's index and confidence, after the first `count`. An annotated or unreadable image has None."""
        self._wanted_until = time.monotonic() + WANTED_SECONDS
        if len(self._found) < len(self._folder.images) and self._working.acquire(blocking=False):
            worker = threading.Thread(target=self._work, daemon=True)
            worker.start()
            worker.join(CACHE_SECONDS)
        return self._found[count:]

    def give_way(self) -> None:
        self._quiet_until = time.monotonic() + QUIET_SECONDS

    def _work(self) -> None:
        try:
            cached = self._read_cache()
            while (index := len(self._found)) < len(self._folder.images) and time.monotonic() < self._wanted_until:
                try:
                    self._found.append((index, None if self._folder.is_annotated(index) else self._rate(index, cached)))
                except Exception:  # the page names the fault when the image is opened
                    self._found.append((index, None))
        finally:
            self._working.release()

    def _rate(self, index: int, cached: dict[tuple[object, ...], float]) -> float:
        path = self._folder.images[index]
        key = self._folder.names[index], *stamp(path), self._model or saliency.default_model()
        if key in cached:
            return cached[key]
        while (rest := self._quiet_until - time.monotonic()) > 0:
            time.sleep(rest)
        confidence = closure.Selection(read_picture(path), model=self._model).figure.confidence
        with contextlib.suppress(OSError):
            self._folder.home.mkdir(parents=True, exist_ok=True)
            with (self._folder.home / CACHE).open("a") as cache:
                cache.write(json.dumps([*key, confidence]) + "\n")
        return confidence

    def _read_cache(self) -> dict[tuple[object, ...], float]:
        cached = {}
        with contextlib.suppress(OSError):
            for line in (self._folder.home / CACHE).read_bytes().splitlines():
                with contextlib.suppress(ValueError, TypeError):  # a line that a crash cut short
                    *key, confidence = json.loads(line)
                    cached[tuple(key)] = float(confidence)
        return cached
