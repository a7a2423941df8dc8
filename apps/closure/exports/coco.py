"""Figures as a COCO data set (Lin et al., ECCV 2014)."""

import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

import sspx
from sspx import as_tolerance
from sspx.apps.closure.exports.simplification import POLYGON_TOLERANCE, common_shape, vertices
from sspx.apps.closure.figure import Figure
from sspx.apps.saliency import Box

# COCO's tables, each after those that it refers to, with the field by which two rows are the same.
IDENTITIES = {"licenses": "name", "images": "file_name", "categories": "name", "annotations": None}


def to_coco(
    figures: Sequence[Figure],
    *,
    file_name: str | os.PathLike[str] = "",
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
        "images": [{"id": 1, "file_name": os.fspath(file_name), "height": rows, "width": cols}],
        "categories": [{"id": number, "name": name} for name, number in numbers.items()],
        "annotations": [
            {"id": rank, "image_id": 1, "category_id": numbers[name], **_annotation(figure, polygons_only, tolerance)}
            for rank, (figure, name) in enumerate(zip(figures, names, strict=True), 1)
            if figure.mask.any()
        ],
    }


def merge_coco(data_sets: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """One COCO data set from many, numbered afresh. Classes of one name become one, and so do images and licences.

    The data sets may come from other programs. Fields that sspx does not write, such as keypoints, are kept.

    Examples
    --------
    >>> from sspx.apps import closure
    >>> figures = closure.extract(np.pad(np.ones((20, 20)), 20), n_figures=1)
    >>> merged = merge_coco(to_coco(figures, file_name=f"{name}.png", categories=name) for name in ("cat", "dog"))
    >>> [(note["id"], note["image_id"], note["category_id"]) for note in merged["annotations"]]
    [(1, 1, 1), (2, 2, 2)]
    """
    merged: dict[str, dict[object, dict[str, Any]]] = {table: {} for table in IDENTITIES}
    info: dict[str, Any] = {}
    for place, data_set in enumerate(data_sets):
        if not isinstance(data_set, Mapping):
            raise sspx.ArgumentError("data_sets", f"has a {type(data_set).__name__}; pass a list of COCO dictionaries")
        info = {**(data_set.get("info") or {}), **info}
        try:
            _add_data_set(merged, data_set)
        except KeyError as error:
            raise sspx.ArgumentError("data_sets", f"entry {place} is not complete COCO: it lacks {error}") from error
    tables = {table: [*rows.values()] for table, rows in merged.items() if rows or table != "licenses"}
    return {"info": info, **tables}


def _add_data_set(merged: dict[str, dict[object, dict[str, Any]]], data_set: Mapping[str, Any]) -> None:
    new_ids: dict[str, dict[object, int]] = {table: {} for table in IDENTITIES}
    for table, identity in IDENTITIES.items():
        for given in data_set["images"] if table == "images" else data_set.get(table) or ():
            row = {**given, "id": len(merged[table]) + 1}
            if table == "images" and row.pop("license", None) in new_ids["licenses"]:
                row["license"] = new_ids["licenses"][given["license"]]
            if table == "annotations":
                for field, other in (("image_id", "images"), ("category_id", "categories")):
                    if row[field] not in new_ids[other]:
                        raise KeyError(f"{field} {row[field]}")
                    row[field] = new_ids[other][row[field]]
            size = [row[side] for side in ("height", "width")] if table == "images" else None
            name = unicodedata.normalize("NFC", str(row.get(identity) or ""))  # macOS stores accents apart
            known = merged[table].setdefault(name or object(), row)
            if size and size != [known["height"], known["width"]]:
                problem = f"have two images of different sizes called {row['file_name']!r}; give each its own name"
                raise sspx.ArgumentError("data_sets", problem)
            if identity and new_ids[table].setdefault(given["id"], known["id"]) != known["id"]:
                raise sspx.ArgumentError("data_sets", f"have two {table} with the id {given['id']!r} in one data set")


def _annotation(figure: Figure, polygons_only: bool, tolerance: float) -> dict[str, Any]:
    box = Box.around(figure.mask)
    segmentation: Any
    if not polygons_only and any(polygon.holes for polygon in figure.polygons):
        changes = np.flatnonzero(np.diff(figure.mask.ravel("F"), prepend=False))
        counts = np.diff(changes, prepend=0, append=figure.mask.size)
        segmentation = {"size": list(figure.shape), "counts": counts.tolist()}
    else:
        rings = iter(vertices(figure.contours, tolerance))
        pieces = [(next(rings), [next(rings) for _ in polygon.holes]) for polygon in figure.polygons]
        segmentation = [_with_slits(outline, holes).ravel().tolist() for outline, holes in pieces]
    return {
        "iscrowd": 0,
        "score": figure.score,
        "confidence": figure.confidence,
        "area": int(np.count_nonzero(figure.mask)),
        "bbox": [box.left, box.top, *box.shape[::-1]],
        "segmentation": segmentation,
    }


def _with_slits(outline: np.ndarray, holes: list[np.ndarray]) -> np.ndarray:
    """One ring that goes out from the outline to each hole, round it, and back the same way."""
    if not holes:
        return outline
    from scipy.spatial import KDTree

    nearest, stops = KDTree(outline), [[point] for point in outline]
    for hole in holes:
        distances, anchors = nearest.query(hole)
        first = distances.argmin()
        stops[anchors[first]] += [*hole[first:], *hole[: first + 1], outline[anchors[first]]]
    return np.array([point for stop in stops for point in stop])
