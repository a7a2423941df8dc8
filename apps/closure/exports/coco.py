"""Figures as a COCO data set (Lin et al., ECCV 2014)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

import sspx
from sspx import Polygon, as_tolerance
from sspx.apps.closure.exports.simplification import POLYGON_TOLERANCE, common_shape, vertices
from sspx.apps.closure.figure import Figure
from sspx.apps.saliency import Box


def to_coco(
    figures: Sequence[Figure],
    *,
    file_name: str = "",
    categories: str | Sequence[str] = "figure",
    polygons_only: bool = False,
    tolerance: float = POLYGON_TOLERANCE,
) -> dict[str, Any]:
    """A COCO data set of one image, with one annotation per figure, ready for `json.dump` or `merge_coco`.

    Parameters
    ----------
    categories
        The class of all the figures, or of each.
    polygons_only
        COCO's polygons cannot have holes, so a figure with holes is stored in its other form, run lengths. For tools
        that do not read those, this joins each hole to its outline by a slit of no width.
    tolerance
        How many pixels a polygon may stray from the outline, for fewer points. Editors want 1 or 2.

    Examples
    --------
    >>> from sspx.apps import closure
    >>> to_coco(closure.extract(np.pad(np.ones((20, 20)), 20)))["annotations"][0]["bbox"]
    [20, 20, 20, 20]
    """
    (rows, cols), tolerance = common_shape(figures), as_tolerance(tolerance)
    names = [categories] * len(figures) if isinstance(categories, str) else list(categories)
    if len(names) != len(figures) or not all(isinstance(name, str) for name in names):
        raise sspx.ArgumentError("categories", f"is {categories!r}; pass a name, or one for each of `figures`")
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names), 1)}
    return {
        "info": {},
        "images": [{"id": 1, "file_name": file_name, "height": rows, "width": cols}],
        "categories": [{"id": number, "name": name} for name, number in numbers.items()],
        "annotations": [
            {"id": rank, "image_id": 1, "category_id": numbers[name], **_annotation(figure, polygons_only, tolerance)}
            for rank, (figure, name) in enumerate(zip(figures, names, strict=True), 1)
            if figure.mask.any()
        ],
    }


def merge_coco(data_sets: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """One COCO data set from many, numbered afresh. Classes of one name become one, and so do images.

    Examples
    --------
    >>> from sspx.apps import closure
    >>> figures = closure.extract(np.pad(np.ones((20, 20)), 20), n_figures=1)
    >>> merged = merge_coco(to_coco(figures, file_name=f"{name}.png", categories=name) for name in ("cat", "dog"))
    >>> [(note["id"], note["image_id"], note["category_id"]) for note in merged["annotations"]]
    [(1, 1, 1), (2, 2, 2)]
    """
    images: dict[object, dict[str, Any]] = {}
    categories: dict[str, dict[str, Any]] = {}
    annotations: list[dict[str, Any]] = []
    for data_set in data_sets:
        image_ids, category_ids = {}, {}
        for image in data_set["images"]:
            known = images.setdefault(image["file_name"] or object(), {**image, "id": len(images) + 1})
            if (known["height"], known["width"]) != (image["height"], image["width"]):
                problem = f"have two images of different sizes called {image['file_name']!r}; give each its own name"
                raise sspx.ArgumentError("data_sets", problem)
            image_ids[image["id"]] = known["id"]
        for category in data_set["categories"]:
            known = categories.setdefault(category["name"], {**category, "id": len(categories) + 1})
            category_ids[category["id"]] = known["id"]
        for note in data_set["annotations"]:
            ids = {"image_id": image_ids[note["image_id"]], "category_id": category_ids[note["category_id"]]}
            annotations.append({**note, **ids, "id": len(annotations) + 1})
    return {"info": {}, "images": [*images.values()], "categories": [*categories.values()], "annotations": annotations}


def _annotation(figure: Figure, polygons_only: bool, tolerance: float) -> dict[str, Any]:
    box = Box.around(figure.mask)
    segmentation: Any
    if not polygons_only and any(polygon.holes for polygon in figure.polygons):
        changes = np.flatnonzero(np.diff(figure.mask.ravel("F"), prepend=False))
        counts = np.diff(changes, prepend=0, append=figure.mask.size)
        segmentation = {"size": list(figure.shape), "counts": counts.tolist()}
    else:
        segmentation = [_with_slits(polygon, tolerance).ravel().tolist() for polygon in figure.polygons]
    return {
        "iscrowd": 0,
        "score": figure.score,
        "confidence": figure.confidence,
        "area": int(np.count_nonzero(figure.mask)),
        "bbox": [box.left, box.top, *box.shape[::-1]],
        "segmentation": segmentation,
    }


def _with_slits(polygon: Polygon, tolerance: float) -> np.ndarray:
    """One ring that goes out from the outline to each hole, round it, and back the same way."""
    outline = vertices(polygon.outline, tolerance)
    if not polygon.holes:
        return outline
    from scipy.spatial import KDTree

    nearest, stops = KDTree(outline), [[point] for point in outline]
    for hole in (vertices(ring, tolerance) for ring in polygon.holes):
        distances, anchors = nearest.query(hole)
        first = distances.argmin()
        stops[anchors[first]] += [*hole[first:], *hole[: first + 1], outline[anchors[first]]]
    return np.array([point for stop in stops for point in stop])
