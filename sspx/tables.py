"""A table with a row for each region and named columns, for object-based analysis."""

from __future__ import annotations

import csv
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.files.atomic import PathLike, atomic_path
from sspx.files.raster import Raster
from sspx.inputs import gate
from sspx.inputs.labelled import as_labelled_image
from sspx.regions.measure import measure_regions
from sspx.regions.pooling import Reduction, reduce_regions

STATISTICS: tuple[Reduction, ...] = ("mean", "std", "min", "max", "median")
_AXES = ("plane", "row", "col")


def region_table(
    image: ArrayLike | Raster,
    labels: ArrayLike,
    *,
    statistics: Sequence[Reduction] | None = None,
    band_names: Sequence[str] | None = None,
    mask: ArrayLike | None = None,
    channel_axis: gate.ChannelAxis = "last",
) -> dict[str, np.ndarray]:
    """Each region's area, centroid and statistics of each band, as columns for `write_table` or a DataFrame.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array, a volume, or a `files.Raster`
        A raster is measured in its stored samples, without its no-data, and brings its bands' names.
    labels, mask, channel_axis
        As for `pool`.
    statistics
        Any of `pool`'s. By default the mean, std, min, max and median; for a TIFF of classes with a palette, the
        majority.
    band_names
        By default their numbers, from 1. Names that occur twice get their numbers too.

    Returns
    -------
    dict of (n,) arrays, in order of ascending label
        ``label``, ``area`` in pixels, the centroid's ``row`` and ``col`` (and ``plane``), then ``STATISTIC_BAND``.

    Examples
    --------
    >>> table = region_table([[1, 3, 9]], [[4, 4, 6]], statistics=["max"], band_names=["height"])
    >>> list(table), table["max_height"].tolist()
    (['label', 'area', 'row', 'col', 'max_height'], [3.0, 9.0])
    """
    if isinstance(image, Raster):
        meaning, channel_axis = image.meaning, -1
        statistics = ["majority"] if statistics is None and meaning.indices_are_data else statistics
        if band_names is None and len(meaning.band_names or ()) == image.samples.shape[2]:
            band_names = meaning.band_names
        has_colour_palette = meaning.palette is not None and not meaning.indices_are_data
        image = image.masked(image.direct().samples if has_colour_palette else image.samples)
    statistics = STATISTICS if statistics is None else statistics
    if isinstance(statistics, str) or not set(statistics) <= set(get_args(Reduction)):
        raise ArgumentError("statistics", f"must be a list of {', '.join(get_args(Reduction))}, got {statistics!r}")
    array, indices, label = as_labelled_image(image, labels, mask, channel_axis)
    names, pooled = _distinct_names(band_names, array.shape[-1]), reduce_regions(array, indices, len(label), statistics)
    shapes = measure_regions(np.broadcast_to(np.uint8(0), indices.shape), labels, mask=indices >= 0)
    table = {"label": label, "area": shapes.area, **dict(zip(_AXES[-indices.ndim :], shapes.centroid.T, strict=True))}
    # The statistic comes first, so that no band's name starts a cell, where a spreadsheet could take it for a formula.
    return table | {f"{reduce}_{name}": pooled[reduce][:, band] for band, name in enumerate(names) for reduce in pooled}


def _distinct_names(given: Sequence[str] | None, n_bands: int) -> list[str]:
    if given is not None and (isinstance(given, str) or len(given) != n_bands):
        raise ArgumentError("band_names", f"must be a list of {n_bands}, one for each band, got {given!r}")
    names = [str(name) or str(number) for number, name in enumerate([""] * n_bands if given is None else given, 1)]
    while max((counts := Counter(names)).values()) > 1:
        names = [f"{name}_{number}" if counts[name] > 1 else name for number, name in enumerate(names, 1)]
    return names


def write_table(path: PathLike, table: Mapping[str, ArrayLike]) -> None:
    """Write named columns of one length atomically, as CSV in UTF-8.

    Numbers keep every digit, and NaN is an empty cell. Text that a spreadsheet would run as a formula gets a leading
    apostrophe.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_table(path := pathlib.Path(folder, "a.csv"), {"mean": [2.0, np.nan], "crop": ["rye", "=oats"]})
    ...     path.read_text().splitlines()
    ['mean,crop', '2,rye', ",'=oats"]
    """
    write_rows(path, [table], rows_of(table))


def rows_of(table: Mapping[str, ArrayLike]) -> Iterator[tuple[Any, ...]]:
    """The rows of named columns, in Python's own types."""
    shapes = {name: np.shape(column) for name, column in table.items()}
    if len(set(shapes.values())) != 1 or len(next(iter(shapes.values()))) != 1:
        raise ArgumentError("table", f"must have one or more 1-D columns of one length, got the shapes {shapes}")
    return zip(*(np.ma.asarray(column).tolist() for column in table.values()), strict=True)


def write_rows(path: PathLike, *groups: Iterable[Iterable[Any]]) -> None:
    """Write groups of rows, the header among them, as `write_table` does."""
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows(map(_cell, row) for rows in groups for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "'" + value if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
