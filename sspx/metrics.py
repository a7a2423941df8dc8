"""How good superpixels are (Wang et al. 2013, section 5.2).

Where a measure takes `truth`, that is one label map or several of the same image, and the result is their mean.
Pixels whose label or truth is negative are left out, and so are those that a NumPy masked array hides. Labels may
be (H, W) or a volume's (D, H, W).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sspx.blas import serial_blas
from sspx.errors import ArgumentError
from sspx.inputs.gate import ChannelAxis, as_masked_image, index_labels, is_masked_array, strips
from sspx.inputs.labelled import as_labelled_image, as_spacing
from sspx.regions.measure import measure_regions

# B of Eq. 27: a superpixel leaks into a segment only if more than this share of it lies there.
LEAK_SHARE = 0.05
_NOTHING_LEFT = "are negative or masked everywhere, so there is nothing to measure"


def undersegmentation_error(labels: ArrayLike, truth: ArrayLike) -> float:
    """The area by which superpixels leak across true borders, as a share of the image (Eq. 27). Lower is better.

    Examples
    --------
    >>> undersegmentation_error([[0, 0, 1, 1]], [[5, 5, 5, 6]])
    0.5
    """
    errors = []
    for superpixel, shared in _overlaps(labels, truth):
        area = np.bincount(superpixel, shared)[superpixel]
        errors.append(area[shared > LEAK_SHARE * area].sum() / shared.sum() - 1)
    return float(np.mean(errors))


def boundary_recall(
    labels: ArrayLike, truth: ArrayLike, *, tolerance: float = 2, spacing: ArrayLike | None = None
) -> float:
    """The share of true boundary pixels within `tolerance` pixels of a superpixel boundary (Eq. 28).

    With `spacing`, the size of a pixel along each axis, the tolerance is in its units. A truth with no boundary
    scores 1.

    Examples
    --------
    >>> boundary_recall([[0, 0, 1, 1]], [[5, 5, 5, 6]], tolerance=1)
    1.0
    """
    from scipy.ndimage import binary_dilation

    if not 0 <= tolerance < np.inf:
        raise ArgumentError("tolerance", f"must be a distance in pixels, 0 or more, got {tolerance}")
    indices = _indices(labels)
    sizes = as_spacing(spacing, indices.ndim)
    reaches = np.minimum(tolerance / sizes, indices.shape).astype(int)
    offsets = np.ix_(*(np.arange(-reach, reach + 1) * size for reach, size in zip(reaches, sizes, strict=True)))
    near = binary_dilation(boundaries(indices), sum(offset**2 for offset in offsets) <= tolerance**2)
    found = [near[boundaries(np.where(indices < 0, -1, segments))] for segments in _truths(truth, indices.shape)]
    return float(np.mean([hits.mean() if hits.size else 1 for hits in found]))


def achievable_accuracy(labels: ArrayLike, truth: ArrayLike) -> float:
    """ASA: the share of pixels that is right when each superpixel takes its commonest true segment (Eq. 29).

    Examples
    --------
    >>> achievable_accuracy([[0, 0, 1, 1]], [[5, 5, 5, 6]])
    0.75
    """
    accuracies = []
    for superpixel, shared in _overlaps(labels, truth):
        firsts = np.flatnonzero(np.diff(superpixel, prepend=-1))
        accuracies.append(np.maximum.reduceat(shared, firsts).sum() / shared.sum())
    return float(np.mean(accuracies))


@serial_blas()
def explained_variation(image: ArrayLike, labels: ArrayLike, *, channel_axis: ChannelAxis = "last") -> float:
    """The share of the image's variance that the superpixels' mean colours keep (Moore et al. 2008). 1 if flat.

    Examples
    --------
    >>> explained_variation([[0, 2, 4, 6]], [[0, 0, 1, 1]])
    0.8
    """
    pixels, indices, label = as_labelled_image(image, labels, None, channel_axis)
    if indices.max() < 0:
        raise ArgumentError("labels", _NOTHING_LEFT)
    explained = total = 0.0
    for channel in np.moveaxis(pixels, -1, 0):
        # Deviations from one of the values keep their digits, however far from zero the values lie.
        origin, areas, sums = float(channel.flat[indices.argmax()]), np.zeros(len(label)), np.zeros(len(label))
        for superpixel, values in _labelled_strips(indices, channel):
            deviations = np.subtract(values, origin, dtype=float)
            areas += np.bincount(superpixel, minlength=len(label))
            sums += np.bincount(superpixel, deviations, len(label))
            total += deviations @ deviations
        of_mean = sums.sum() ** 2 / areas.sum()
        explained += (sums**2 / np.maximum(areas, 1)).sum() - of_mean
        total -= of_mean
    if not np.isfinite(total):
        raise ArgumentError("image", "holds NaN or infinity in a labelled pixel; give such pixels a negative label")
    return float(explained / total) if total else 1.0


def compactness(labels: ArrayLike, *, spacing: ArrayLike | None = None) -> float:
    """4π · area / perimeter², averaged over pixels (Schick et al. 2012). Squares score π/4, the most on a grid.

    In a volume it is 36π · volume² / surface³, and cubes score π/6. `spacing` is the size of a pixel along each axis.

    Examples
    --------
    >>> round(compactness([[0, 0, 1, 1], [0, 0, 1, 1]]), 4)
    0.7854
    """
    indices = _indices(labels)
    regions = measure_regions(np.broadcast_to(np.uint8(0), indices.shape), indices, spacing=spacing)
    area, ndim = regions.area.astype(float), indices.ndim
    shared = np.bincount(regions.edge_index.ravel(), np.tile(regions.border_length, 2), len(area))
    quotient = area ** (ndim - 1) / (regions.frame_length + shared) ** ndim
    return float(np.average(quotient, weights=area) * (4 if ndim == 2 else 36) * np.pi)


@serial_blas()
def psnr(image: ArrayLike, approximation: ArrayLike, *, channel_axis: ChannelAxis = "last") -> float:
    """Peak signal-to-noise ratio in dB, against the bits that an integer `image` uses, 8 at least.

    Examples
    --------
    >>> round(psnr([[0, 100]], [[1, 101]]), 2), psnr([[5]], [[5]])
    (48.13, inf)
    """
    first, mask = as_masked_image(image, None, channel_axis)
    second, other_mask = as_masked_image(approximation, None, channel_axis)
    if first.shape != second.shape or first.dtype.kind not in "iu":
        raise ArgumentError(
            "image", f"must be integers of the approximation's shape {second.shape}, got {first.dtype} of {first.shape}"
        )
    if masks := [used for used in (mask, other_mask) if used is not None]:
        used = np.logical_and.reduce(masks)
        if not used.any():
            raise ArgumentError("image", "is masked everywhere, so there is nothing to measure")
        first, second = first[None, used], second[None, used]
    errors = (np.subtract(row, other, dtype=float).ravel() for row, other in zip(first, second, strict=True))
    squared = sum(error @ error for error in errors)
    peak = 2 ** max(8, int(first.max()).bit_length()) - 1
    return float(10 * np.log10(peak**2 * first.size / squared)) if squared else np.inf


def boundaries(labels: ArrayLike) -> np.ndarray:
    """Mark the pixels whose next neighbour along any axis is in another superpixel. Borders with a mask do not count.

    Examples
    --------
    >>> boundaries([[0, 0, 1, -1]]).tolist()
    [[False, True, False, False]]
    """
    labels = index_labels(labels)[0] if is_masked_array(labels) else np.asarray(labels)
    inside = labels >= 0
    marked = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        here, following = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
        marked[here] |= (labels[here] != labels[following]) & inside[following]
    return marked & inside


class _Overlap(NamedTuple):
    """One entry for each superpixel and true segment that meet, in order of superpixel."""

    superpixel: np.ndarray
    shared: np.ndarray


def _overlaps(labels: ArrayLike, truth: ArrayLike) -> Iterator[_Overlap]:
    indices = _indices(labels)
    for segments in _truths(truth, indices.shape):
        count, runs, lengths = int(segments.max()) + 1, [], []
        for superpixel, segment in _labelled_strips(indices, segments):
            pairs = (superpixel.astype(np.int64) * count + segment)[segment >= 0]
            starts = np.flatnonzero(np.diff(pairs, prepend=-1))  # sorting runs is far quicker than sorting pixels
            found, run_pair = np.unique(pairs[starts], return_inverse=True)
            runs.append(found)
            lengths.append(np.bincount(run_pair, np.diff(starts, append=len(pairs))))
        pairs, run_pair = np.unique(np.concatenate(runs), return_inverse=True)
        if not len(pairs):
            raise ArgumentError("labels", "and `truth` share no pixel where neither is negative or masked")
        yield _Overlap(pairs // count, np.bincount(run_pair, np.concatenate(lengths)))


def _labelled_strips(indices: np.ndarray, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The indices and values of the labelled pixels, a strip at a time, which keeps a volume's memory small."""
    for top, strip in strips(values[..., None], None, 0, len(values)):
        rows = indices[top : top + len(strip)]
        inside = rows >= 0
        yield rows[inside], strip[..., 0][inside]


def _indices(labels: ArrayLike) -> np.ndarray:
    indices, label = index_labels(labels)
    if not len(label):
        raise ArgumentError("labels", _NOTHING_LEFT)
    return indices


def _truths(truth: ArrayLike, shape: tuple[int, ...]) -> list[np.ndarray]:
    maps: np.ma.MaskedArray = np.ma.asarray(truth)  # of a list of masked arrays too
    if shape not in (maps.shape, maps.shape[1:]) or maps.dtype.kind not in "biu" or not maps.size:
        raise ArgumentError(
            "truth", f"must be one or more integer maps of shape {shape}, got {maps.dtype} of {maps.shape}"
        )
    maps = maps.reshape(-1, *shape)
    if np.ma.is_masked(maps) or not -(2**31) <= int(maps.min()) <= int(maps.max()) < 2**31:
        return [index_labels(segments)[0] for segments in maps]
    return list(
        maps.data.astype(np.int32, copy=False)
    )  # gaps in the numbering do no harm here, and closing them takes time
