"""What a click, a box and a brush stroke do to an object's opacity."""

from collections.abc import Generator
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from sspx.apps import closure
from sspx.apps.web.annotation.photos import Photo
from sspx.apps.web.annotation.records import Matte

MAX_BRUSH = 2001  # pixels across


def select(photo: Photo, matte: Matte | None, kind: str, where: Any) -> Generator[closure.Figure, None, Matte | None]:
    """Apply an "add", a "remove" or a "box". Yields a figure as soon as there is one to show, and returns the matte.

    A new object's close-up takes several times as long as a click, so a first figure is made without it.
    """
    selection = photo.selection(matte)
    if kind == "remove":
        yield selection.remove(where)
    elif kind == "add" and matte is not None:
        yield selection.add(where)
    else:
        choose = closure.Selection.box if kind == "box" else closure.Selection.add
        yield choose(selection.branch(), where, close_up=False)
        choose(selection, where)
    if (result := Matte.of(selection.figure.alpha)) is not None:
        photo.remember(result, selection)
    return result


def brush(photo: Photo, matte: Matte | None, points: Any, size: Any, opacity: int) -> Matte | None:
    """Set the opacity along a line of (row, col) points, with a round brush that is an odd `size` across."""
    shape, line = photo.picture.shape, np.asarray(points, float)
    if line.ndim != 2 or line.shape[1] != 2 or not (np.abs(line) < max(shape) + 100_000).all():
        raise ValueError("a stroke is a list of (row, col) points, on or near the image")
    if size not in range(1, MAX_BRUSH + 1, 2):
        raise ValueError(f"a brush is an odd number of pixels across, up to {MAX_BRUSH}; got {size!r}")
    canvas = Image.fromarray(np.zeros(shape, np.uint8) if matte is None else matte.alpha(shape))
    pen, centres = ImageDraw.Draw(canvas), [(round(col), round(row)) for row, col in line.tolist()]
    pen.line([*centres, centres[-1]], opacity, int(size))
    for centre in centres:
        pen.circle(centre, size // 2, opacity)
    return Matte.of(photo.picture.zero_hidden(np.array(canvas)))
