"""An image in memory: what the page shows of it, and the model's analysis."""

import hashlib
import io
import stat
import threading
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import sspx
from sspx.apps import closure
from sspx.apps.saliency import Picture, as_picture, fit_shape
from sspx.apps.web.annotation.records import Matte

LOSSLESS_PIXELS = 1_500_000  # a larger picture is sent as a fine JPEG, which takes a tenth of PNG's time
SHOWN_PIXELS, SHOWN_SIDE = 64_000_000, 32_000  # browsers refuse much more
KEPT_SELECTIONS = 6  # for undoing and for going back to an object; an older one is made again from its matte


def stamp(path: Path) -> tuple[int, int, int]:
    """Changes whenever the file does."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path} is not a regular file")
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def sha256(path: Path) -> str:
    stamp(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_picture(path: Path) -> Picture:
    return as_picture(sspx.files.read_raster(path).image(), channel_axis=-1)


class Suggestion(NamedTuple):
    """The automatic figure."""

    selection: closure.Selection
    matte: Matte | None
    confidence: float


class Photo:
    """One state of an image's file. Each costly part is made on first use, and once however many threads ask."""

    def __init__(self, path: Path, model: str | None) -> None:
        self.path, self._model = path, model
        self._reading, self._analysing = threading.Lock(), threading.Lock()
        self._contents: tuple[str, Picture] | None = None
        self._suggestion: Suggestion | None = None
        self._selections: deque[tuple[Matte, closure.Selection]] = deque(maxlen=KEPT_SELECTIONS)

    @property
    def sha256(self) -> str:
        return self._read()[0]

    @property
    def picture(self) -> Picture:
        return self._read()[1]

    @property
    def suggestion(self) -> Suggestion:
        with self._analysing:
            if self._suggestion is None:
                selection = closure.Selection(self.picture, model=self._model)
                figure = selection.figure
                self._suggestion = Suggestion(selection.branch(), Matte.of(figure.alpha), figure.confidence)
            return self._suggestion

    def selection(self, matte: Matte | None) -> closure.Selection:
        """A selection of one's own that goes on from a matte, or else from the automatic figure."""
        if matte is None:
            return self.suggestion.selection.branch()
        for known, selection in reversed(list(self._selections)):
            if known == matte:
                return selection.branch()
        selection = self.suggestion.selection.branch(matte.alpha(self.picture.shape))
        self.remember(matte, selection)
        return selection

    def remember(self, matte: Matte, selection: closure.Selection) -> None:
        """Keep the selection that made a matte, since its clicks guide the next one."""
        self._selections.append((matte, selection.branch()))

    def for_browser(self) -> tuple[bytes, str]:
        """The pixels that closure sees, as a file with no orientation and no profile, and its media type."""
        pixels = self.picture.pixels
        shape = np.minimum(fit_shape(pixels.shape, SHOWN_PIXELS), SHOWN_SIDE).tolist()
        shown = Image.fromarray(sspx.resize(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0], shape))
        file = io.BytesIO()
        if shown.width * shown.height <= LOSSLESS_PIXELS:
            shown.save(file, "PNG", compress_level=0)
            return file.getvalue(), "image/png"
        shown.save(file, "JPEG", quality=95, subsampling=0)
        return file.getvalue(), "image/jpeg"

    def _read(self) -> tuple[str, Picture]:
        with self._reading:
            if self._contents is None:
                self._contents = sha256(self.path), read_picture(self.path)
            return self._contents
