"""A table of the regions of any label image."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sspx.edges import edge_map
from sspx.errors import ArgumentError
from sspx.inputs import gate
from sspx.regions import statistics


class Regions(NamedTuple):
    """One row for each of n regions, and one entry for each of E borders between 4-adjacent regions.

    Attributes
    ----------
    label : (n,) integers, ascending
    area : (n,) int64, in pixels
    centroid : (n, 2) float64, as (row, col)
    mean : (n, C) float64, in the image's own units
    box : (n, 4) int32, as top, left, bottom, right, with the last two just outside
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

    def both_ways(self) -> np.ndarray:
        """(2, 2E) `edge_index` followed by its reverse, which is how PyTorch Geometric wants an undirected graph."""
        return np.hstack([self.edge_index, self.edge_index[::-1]])


def measure_regions(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    edges: str | ArrayLike | None = None,
    mask: ArrayLike | None = None,
    channel_axis: gate.ChannelAxis = "last",
) -> Regions:
    """Measure every region and every border in one pass.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    labels : (H, W) integers
        Any numbering. Pixels with negative labels are skipped, and may hold NaN.
    edges : "gradient", "learned" or (H, W) array, optional
        Measure `border_strength` on this edge map and not on the image.
    mask, channel_axis
        As for `segment`. Masked pixels are skipped too. A region that is wholly masked keeps its row, with an area
        of zero, an empty box, and NaN for its centroid and mean.

    Examples
    --------
    >>> regions = measure_regions([[1, 3, 9]], [[4, 4, 6]])
    >>> regions.label.tolist(), regions.mean.tolist(), regions.border_strength.tolist()
    ([4, 6], [[2.0], [9.0]], [6.0])
    """
    array, indices, label = gate.as_labelled_image(image, labels, mask, channel_axis)
    strength = None
    if edges is not None and (used := indices >= 0).any():
        strength = edge_map(array, edges, mask=used, channel_axis=-1)
    if array.dtype != np.uint8:  # three compiled versions serve every dtype
        array = array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64, copy=False)
    values = np.lib.stride_tricks.as_strided(array.transpose(2, 0, 1), writeable=False)
    box = statistics.empty_boxes(len(label), indices.shape)
    found = statistics.region_graph(values, np.pad(indices, 1, constant_values=-1), len(label), strength, boxes=box)

    order = np.lexsort(found.pairs.T[::-1])
    borders, area = found.borders[order], found.regions[:, statistics.AREA, None]
    if not np.isfinite(found.regions[:, statistics.COLOUR_SUM :]).all():
        raise ArgumentError(
            "image", "holds NaN or infinity in a region; leave those pixels out with `mask` or a negative label"
        )
    box[area[:, 0] == 0] = 0
    divisor = np.where(area > 0, area, np.nan)
    return Regions(
        label=label,
        area=area[:, 0].astype(np.int64),
        centroid=found.regions[:, [statistics.ROW_SUM, statistics.COL_SUM]] / divisor,
        mean=found.regions[:, statistics.COLOUR_SUM :] / divisor,
        box=box,
        frame_length=found.regions[:, statistics.FRAME_LENGTH].astype(np.int64),
        edge_index=found.pairs[order].T.astype(np.int64, order="C"),
        border_length=borders[:, statistics.LENGTH].astype(np.int64),
        border_strength=borders[:, statistics.CONTRAST_SUM if edges is None else statistics.STRENGTH_SUM]
        / borders[:, statistics.LENGTH],
    )
