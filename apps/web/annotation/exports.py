"""Saved objects as outlines for the page, and as the files that it offers."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import imagecodecs
import numpy as np

import sspx
from sspx.apps import closure
from sspx.apps.saliency import fit_shape
from sspx.apps.web.annotation.folder import Folder
from sspx.apps.web.annotation.photos import Photo, sha256
from sspx.apps.web.annotation.records import Matte

PREVIEW_PIXELS = 250_000  # of the outline that answers a click; the exact one follows
EDITOR_TOLERANCE = 1.0  # pixels: few enough vertices to drag by hand

Rings = list[list[float]]  # each is x, y, x, y... from the image's corner


def exact_rings(matte: Matte) -> Rings:
    return _rings(matte.cropped(), scale=np.ones(2), corner=matte.window[:2])


def preview_rings(figure: closure.Figure) -> Rings:
    shape = fit_shape(figure.shape, PREVIEW_PIXELS)
    return _rings(figure.preview(shape), scale=np.divide(figure.shape, shape), corner=(0, 0))


def _rings(alpha: np.ndarray, scale: np.ndarray, corner: tuple[int, int]) -> Rings:
    contours = closure.Figure.from_alpha(alpha).contours
    return [np.round((ring + 0.5) * scale + corner, 2)[:, ::-1].ravel().tolist() for ring in contours]


def download(kind: str, photo: Photo, mattes: Sequence[Matte]) -> tuple[bytes, str]:
    """The "cutout", the "mask" or the "svg" of some objects, and its media type."""
    if not mattes:
        raise ValueError("there is no object to download; outline one first")
    alphas = (matte.alpha(photo.picture.shape) for matte in mattes)
    if kind == "svg":
        return closure.to_svg([closure.Figure.from_alpha(alpha) for alpha in alphas]).encode(), "image/svg+xml"
    # Opacities add up, or a seam would show where two objects meet.
    figure = closure.Figure.from_alpha(reduce(lambda total, alpha: total + np.minimum(alpha, 255 - total), alphas))
    pixels = figure.mask * np.uint8(255) if kind == "mask" else _cutout(photo, figure)
    return bytes(imagecodecs.png_encode(pixels, level=3)), "image/png"


def _cutout(photo: Photo, figure: closure.Figure) -> np.ndarray:
    """From the file again, since the photo keeps only 8 bits."""
    raster = sspx.files.read_raster(photo.path)
    image = raster.image()
    if image.ndim == 3 and not raster.direct().meaning.alpha:
        image = image[..., : 3 if image.shape[2] >= 3 else 1]  # the bands that the page shows
    return closure.cutout(image, figure)


def coco_of(folder: Folder, index: int, *, for_editors: bool) -> dict[str, Any] | None:
    """One image's COCO data set, or None if it has no record. A record that no longer holds is a ValueError."""
    if (record := folder.load(index).record) is None:
        return None
    if record.sha256 != sha256(folder.images[index]):
        raise ValueError("it has changed since it was outlined")
    name, (rows, cols) = folder.names[index], record.shape
    options: dict[str, Any] = {"polygons_only": True, "tolerance": EDITOR_TOLERANCE} if for_editors else {}
    image = {"id": 1, "file_name": name, "height": rows, "width": cols}
    parts = [{"images": [image], "categories": [], "annotations": []}]
    for _, category, matte in record.instances:  # one at a time, since each figure has arrays of the image's size
        figure = closure.Figure.from_alpha(matte.alpha(record.shape))
        parts.append(closure.to_coco([figure], file_name=name, categories=category, **options))
    data_set = closure.merge_coco(parts)
    for annotation in data_set["annotations"]:
        del annotation["score"], annotation["confidence"]  # they describe a model's guess, and this is ground truth
    return data_set
