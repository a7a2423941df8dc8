"""A table of the regions of any label image or volume."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sspx.edges import as_edges, edge_map
from sspx.errors import ArgumentError
from sspx.inputs import gate
from sspx.inputs.labelled import as_labelled_image, as_spacing
from sspx.regions import scanning, statistics
from sspx.regions.volume_statistics import volume_graph
from sspx.summaries import summarise


class Regions(NamedTuple):
    """One row for each of n regions, and one entry for each of E borders between 4-adjacent regions.

    In a volume, borders lie between 6-adjacent regions, `area` counts voxels and lengths count their faces. With
    `spacing`, areas, centroids and lengths are float64 in its units.

    Attributes
    ----------
    label : (n,) integers, ascending
    area : (n,) int64, in pixels
    centroid : (n, 2) float64, as (row, col); or (n, 3), as (slice, row, col)
    mean : (n, C) float64, in the image's own units
    box : (n, 4) int32, as top, left, bottom, right, with the last two just outside; or (n, 6), in the same order
    frame_length : (n,) int64, the length of outline on the image's frame or on skipped pixels
    edge_index : (2, E) int64, rows of this table; each pair once, the lower first
    border_length : (E,) int64
    border_strength : (E,) float64, the mean step in colour across the border, or the edge map's mean along it
    """

    label: np.ndarray
    area: np.ndarray
    centroid: np.ndarray
    mean: np.ndarray
    box: np.ndarray
    frame_length: np.ndarray
    edge_index: np.ndarray
    border_length: np.ndarray
    border_strength: np.ndarray

    def __repr__(self) -> str:
        return summarise(self)

    def both_ways(self) -> np.ndarray:
        """(2, 2E) `edge_index` followed by its reverse, which is how PyTorch Geometric wants an undirected graph."""
        return np.hstack([self.edge_index, self.edge_index[::-1]])


def measure_regions(
    image: "ArrayLike",
    labels: "ArrayLike",
    *,
    spacing: "ArrayLike | None" = None,
    edges: "str | ArrayLike | None" = None,
    mask: "ArrayLike | None" = None,
    channel_axis: gate.ChannelAxis = "last",
) -> Regions:
    """Measure every region and every border in one pass.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array; or a volume, (D, H, W) or (D, H, W, C)
    labels : (H, W) or (D, H, W) integers
        Any numbering. Pixels with negative labels are skipped, and may hold NaN.
    spacing : one number for each axis, optional
        The size of a pixel. Boxes stay in pixels.
    edges : "gradient", "learned" or an array of the labels' shape, optional
        Measure `border_strength` on this edge map and not on the image. A volume takes only an array.
    mask, channel_axis
        As for `segment`. Masked pixels are skipped too. A region that is wholly masked keeps its row, with an area
        of zero, an empty box, and NaN for its centroid and mean.

    Examples
    --------
    >>> regions = measure_regions([[1, 3, 9]], [[4, 4, 6]])
    >>> regions.label.tolist(), regions.mean.tolist(), regions.border_strength.tolist()
    ([4, 6], [[2.0], [9.0]], [6.0])
    """
    array, indices, label = as_labelled_image(image, labels, mask, channel_axis)
    sizes, strength = as_spacing(spacing, indices.ndim), _edge_strength(array, indices, edges)
    values, box = np.moveaxis(array, -1, 0), scanning.empty_boxes(len(label), indices.shape)
    if indices.ndim == 3:
        found = volume_graph(values, indices, len(label), strength, spacing=sizes, boxes=box)
        box = box.take([4, 0, 1, 5, 2, 3], axis=1)
    else:
        values = values.astype(scanning.working_type(values.dtype), copy=False).view()
        values.flags.writeable = False  # one compiled version, whatever the user's flag
        bordered = np.pad(indices, 1, constant_values=-1)
        found = scanning.region_graph(values, bordered, len(label), strength, spacing=sizes, boxes=box)

    order = np.lexsort(found.pairs.T[::-1])
    borders, area = found.borders[order], found.regions[:, statistics.AREA, None]
    if not np.isfinite(found.regions[:, statistics.COLOUR_SUM :]).all():
        raise ArgumentError(
            "image", "holds NaN or infinity in a region; leave those pixels out with `mask` or a negative label"
        )
    box[area[:, 0] == 0] = 0
    divisor = np.where(area > 0, area, np.nan)
    unit = np.int64 if spacing is None else np.float64
    position_sums = found.regions[:, statistics.COL_SUM + 1 - indices.ndim : statistics.COL_SUM + 1]
    return Regions(
        label=label,
        area=(area[:, 0] * sizes.prod()).astype(unit),
        centroid=position_sums / divisor * sizes,
        mean=found.regions[:, statistics.COLOUR_SUM :] / divisor,
        box=box,
        frame_length=found.regions[:, statistics.FRAME_LENGTH].astype(unit),
        edge_index=found.pairs[order].T.astype(np.int64, order="C"),
        border_length=borders[:, statistics.LENGTH].astype(unit),
        border_strength=borders[:, statistics.CONTRAST_SUM if edges is None else statistics.STRENGTH_SUM]
        / borders[:, statistics.LENGTH],
    )


def _edge_strength(array: np.ndarray, indices: np.ndarray, edges: str | ArrayLike | None) -> np.ndarray | None:
    if edges is None or not (used := indices >= 0).any():
        return None
    if indices.ndim == 2:
        return edge_map(array, edges, mask=used, channel_axis=-1)
    if np.shape(edges) != indices.shape:
        got = repr(edges) if isinstance(edges, str) else np.shape(edges)
        raise ArgumentError("edges", f"must be an array of the volume's shape {indices.shape}, got {got}")
    flat = used.reshape(len(used), -1)
    return np.reshape(as_edges(np.reshape(edges, flat.shape), flat.shape, flat), indices.shape)
