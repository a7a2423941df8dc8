"""`segment_volume`: the promises of `segment`, in three dimensions."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.inputs import gate
from sspx.inputs.colour import choose_conversion
from sspx.inputs.labelled import as_masked_volume, as_spacing
from sspx.regions.exact_count import enforce_count
from sspx.request import COMPACTNESS, Request, as_compactness
from sspx.segmentation import as_start_label
from sspx.volumes.flic import flic
from sspx.volumes.geodesic import geodesic
from sspx.volumes.working_copy import INTERIOR, as_rows, axis_order, contiguous, full_size_volume

METHODS = {"geodesic": geodesic, "flic": flic}


def segment_volume(
    volume: ArrayLike,
    n_segments: int,
    *,
    spacing: ArrayLike | None = None,
    method: str = "geodesic",
    mask: ArrayLike | None = None,
    compactness: float = COMPACTNESS,
    value_range: tuple[float, float] | None = None,
    start_label: int = 0,
    channel_axis: gate.ChannelAxis = "last",
    workers: int = 1,
) -> np.ndarray:
    """Cut a volume into exactly `n_segments` supervoxels, each one 6-connected piece.

    Parameters
    ----------
    volume : (D, H, W) or (D, H, W, C) array
        Any real dtype and any number of channels. The three axes may come in any order. It is never changed.
    n_segments
        From 1 to the number of unmasked voxels.
    spacing : three numbers, optional
        The size of a voxel along each axis, in any one unit. By default voxels are cubes.
    method : "geodesic" or "flic"
        The first is the more accurate and the second the faster.
    mask : (D, H, W) bool, optional
        True where voxels count. The others get ``start_label - 1`` and may hold anything, NaN too.
    compactness
        From 0, for borders that hug every change of intensity, to about 100, for nearly cubic cells.
    value_range : (low, high), optional
        Values beyond these are clipped, as by a CT window.
    start_label
        The first label.
    channel_axis
        Which axis of a 4-D array holds the channels. Unless a number is given, it is the last, and a shape that
        suggests another is refused.
    workers
        The most threads to use. The labels do not depend on it.

    Returns
    -------
    (D, H, W) int32

    Raises
    ------
    ArgumentError
        For NaN in an unmasked voxel, more segments than voxels, or more islands in the mask than segments.

    Examples
    --------
    >>> volume = np.zeros((12, 12, 12))
    >>> volume[:, :, 5:] = 1
    >>> np.bincount(segment_volume(volume, 2).ravel()).tolist()
    [720, 1008]
    """
    if not isinstance(method, str) or method not in METHODS:
        raise ArgumentError("method", f"must be one of {', '.join(METHODS)} for a volume, got {method!r}")
    array, mask = as_masked_volume(volume, mask, channel_axis)
    n_segments, workers = gate.as_count(n_segments, "n_segments"), gate.as_count(workers, "workers")
    sizes, compactness = as_spacing(spacing, 3), as_compactness(compactness)
    start_label = as_start_label(start_label, n_segments)

    order = axis_order(array.shape)
    array, mask = contiguous(array.transpose(*order, 3)), None if mask is None else contiguous(mask.transpose(order))
    conversion = choose_conversion(*as_rows(array, mask), value_range)
    level = full_size_volume(array, mask, sizes[order], conversion, workers)
    del array
    if n_segments > level.area:
        raise ArgumentError("n_segments", f"is {n_segments}, but there are only {level.area} voxels to label")

    request = Request(level, conversion, n_segments, "gradient", compactness, None, None, workers)
    labels, count = METHODS[method](request)
    enforce_count(request, labels, count)
    return contiguous(labels[INTERIOR].transpose(np.argsort(order)), lambda block: block + start_label)
