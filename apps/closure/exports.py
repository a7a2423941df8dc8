"""Figures in the forms that other programs read: a transparent cut-out, SVG and COCO."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.closure.figure import Figure
from sspx.apps.closure.polygons import bounding_box

TOLERANCE = 0.1  # pixels that an exported polygon may stray from the outline, for a shorter file


def cutout(image: ArrayLike, figure: Figure) -> np.ndarray:
    """The image with everything but the figure transparent, and a smooth edge.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
        Grey or RGB, with or without alpha. What was transparent stays so.
    figure
        A figure of that image.

    Returns
    -------
    (H, W, 4) RGBA array, not premultiplied: uint8 for uint8 and uint16 for any other type. Types other than these two
    are stretched to fill the range.

    Examples
    --------
    >>> from sspx.apps import closure
    >>> image = np.pad(np.full((20, 20), 200, np.uint8), 20)
    >>> rgba = cutout(image, closure.extract(image)[0])
    >>> rgba[30, 30].tolist(), rgba[5, 5].tolist()
    ([200, 200, 200, 255], [0, 0, 0, 0])
    """
    image = sspx.as_image(image)
    if image.shape[:2] != figure.shape or image.shape[2] > 4:
        raise ValueError(f"image has shape {image.shape}; pass the figure's image, {figure.shape} with 1 to 4 channels")
    n_colours = 1 if image.shape[2] < 3 else 3
    colours, opacity = image[..., :n_colours], image[..., n_colours:]
    if image.dtype not in (np.uint8, np.uint16):
        colours = colours.astype(np.float32)
        colours = np.rint((colours - colours.min()) / (np.ptp(colours) or 1) * 65535).astype(np.uint16)
    full = np.iinfo(colours.dtype).max
    rgba = np.empty((*figure.shape, 4), colours.dtype)
    rgba[..., :3] = colours
    rgba[..., 3] = figure.alpha.astype(rgba.dtype) * (full // 255)
    if opacity.size:
        opaque = full if opacity.dtype == rgba.dtype else opacity.max() or 1
        rgba[..., 3] = np.rint(rgba[..., 3] * np.clip(opacity[..., 0] / np.float32(opaque), 0, 1))
    rgba[rgba[..., 3] == 0] = 0  # whoever receives the file cannot recover what was cut away
    return rgba


def to_svg(figures: Sequence[Figure]) -> str:
    """An SVG document of the image's size, with one path per figure, ``figure-1`` first.

    Examples
    --------
    >>> from sspx.apps import closure
    >>> to_svg(closure.extract(np.pad(np.ones((20, 20)), 20), n_figures=1)).count("<path")
    1
    """
    rows, cols = _common_shape(figures)
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{cols}" height="{rows}" viewBox="0 0 {cols} {rows}">']
    for rank, figure in enumerate(figures, 1):
        path = " ".join("M" + " ".join(f"{x},{y}" for x, y in _corners(ring)) + "Z" for ring in figure.contours)
        lines.append(f'<path id="figure-{rank}" fill-opacity="{1 / len(figures):.3g}" d="{path}"/>')
    return "\n".join([*lines, "</svg>\n"])


def to_coco(figures: Sequence[Figure], *, file_name: str = "") -> dict[str, Any]:
    """A COCO data set of one image, with one annotation per figure, ready for `json.dump`.

    COCO's polygons cannot have holes, so a figure with holes is stored in its other form, run lengths.

    Examples
    --------
    >>> from sspx.apps import closure
    >>> to_coco(closure.extract(np.pad(np.ones((20, 20)), 20)))["annotations"][0]["bbox"]
    [20, 20, 20, 20]
    """
    rows, cols = _common_shape(figures)
    return {
        "images": [{"id": 1, "file_name": file_name, "height": rows, "width": cols}],
        "categories": [{"id": 1, "name": "figure"}],
        "annotations": [_annotation(figure, rank) for rank, figure in enumerate(figures, 1)],
    }


def _annotation(figure: Figure, rank: int) -> dict[str, Any]:
    top, left, bottom, right = bounding_box(figure.mask)
    segmentation: Any
    if any(polygon.holes for polygon in figure.polygons):
        changes = np.flatnonzero(np.diff(figure.mask.ravel("F"), prepend=False))
        counts = np.diff(changes, prepend=0, append=figure.mask.size)
        segmentation = {"size": list(figure.shape), "counts": counts.tolist()}
    else:
        segmentation = [_corners(ring).ravel().tolist() for ring in figure.contours]
    return {
        "id": rank,
        "image_id": 1,
        "category_id": 1,
        "iscrowd": 0,
        "score": figure.score,
        "area": int(np.count_nonzero(figure.mask)),
        "bbox": [left, top, right - left, bottom - top],
        "segmentation": segmentation,
    }


def _corners(ring: np.ndarray) -> np.ndarray:
    """A ring as the (x, y) of SVG and COCO, which start at the image's corner and do not repeat a point."""
    from skimage.measure import approximate_polygon

    simple = approximate_polygon(ring, TOLERANCE)
    return np.round((simple if len(simple) > 3 else ring)[:-1, ::-1] + 0.5, 2)


def _common_shape(figures: Sequence[Figure]) -> tuple[int, int]:
    shapes = {figure.shape for figure in figures}
    if len(shapes) != 1:
        raise ValueError(f"figures have the shapes {sorted(shapes)}; pass one or more figures of one image")
    return shapes.pop()
