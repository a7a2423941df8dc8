"""How good superpixels are (Wang et al. 2013, section 5.2).

Where a measure takes `truth`, that is one label map or several of the same image, and the result is their mean.
Pixels whose label or truth is negative are left out, and so are those that a NumPy masked array hides.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.inputs.gate import ChannelAxis, as_labelled_image, as_labels, as_masked_image, is_masked_array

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


def boundary_recall(labels: ArrayLike, truth: ArrayLike, *, tolerance: float = 2) -> float:
    """The share of true boundary pixels within `tolerance` pixels of a superpixel boundary (Eq. 28).

    A truth with no boundary scores 1.

    Examples
    --------
    >>> boundary_recall([[0, 0, 1, 1]], [[5, 5, 5, 6]], tolerance=1)
    1.0
    """
    from scipy.ndimage import binary_dilation

    if not 0 <= tolerance < np.inf:
        raise ArgumentError("tolerance", f"must be a distance in pixels, 0 or more, got {tolerance}")
    indices = _indices(labels)
    squares = np.arange(-int(tolerance), int(tolerance) + 1) ** 2
    near = binary_dilation(boundaries(indices), np.add.outer(squares, squares) <= tolerance**2)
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


def explained_variation(image: ArrayLike, labels: ArrayLike, *, channel_axis: ChannelAxis = "last") -> float:
    """The share of the image's variance that the superpixels' mean colours keep (Moore et al. 2008). 1 if flat.

    Examples
    --------
    >>> explained_variation([[0, 2, 4, 6]], [[0, 0, 1, 1]])
    0.8
    """
    pixels, indices, _ = as_labelled_image(image, labels, None, channel_axis)
    inside = indices >= 0
    if not inside.any():
        raise ArgumentError("labels", _NOTHING_LEFT)
    superpixel = indices[inside]
    area = np.maximum(np.bincount(superpixel), 1)
    explained = total = 0.0
    for channel in np.moveaxis(pixels, 2, 0):
        values = channel[inside].astype(np.float64)
        values -= values.mean()
        explained += (np.bincount(superpixel, values) ** 2 / area).sum()
        total += values @ values
    if not np.isfinite(total):
        raise ArgumentError("image", "holds NaN or infinity in a labelled pixel; give such pixels a negative label")
    return float(explained / total) if total else 1.0


def compactness(labels: ArrayLike) -> float:
    """4π · area / perimeter², averaged over pixels (Schick et al. 2012). Squares score π/4, the most on a grid.

    Examples
    --------
    >>> round(compactness([[0, 0, 1, 1], [0, 0, 1, 1]]), 4)
    0.7854
    """
    indices = _indices(labels)
    area = np.bincount(indices[indices >= 0])
    perimeter = 4 * area
    for first, second in ((indices[:, :-1], indices[:, 1:]), (indices[:-1], indices[1:])):
        perimeter -= 2 * np.bincount(first[(first == second) & (first >= 0)], minlength=len(area))
    return float(np.average(4 * np.pi * area / perimeter.astype(float) ** 2, weights=area))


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
    """Mark the pixels whose right or lower neighbour is in another superpixel. Borders with a mask do not count.

    Examples
    --------
    >>> boundaries([[0, 0, 1, -1]]).tolist()
    [[False, True, False, False]]
    """
    labels = as_labels(labels)[0] if is_masked_array(labels) else np.asarray(labels)
    inside = labels >= 0
    marked = np.zeros(labels.shape, bool)
    marked[:, :-1] = (labels[:, :-1] != labels[:, 1:]) & inside[:, 1:]
    marked[:-1] |= (labels[:-1] != labels[1:]) & inside[1:]
    return marked & inside


class _Overlap(NamedTuple):
    """One entry for each superpixel and true segment that meet, in order of superpixel."""

    superpixel: np.ndarray
    shared: np.ndarray


def _overlaps(labels: ArrayLike, truth: ArrayLike) -> Iterator[_Overlap]:
    indices = _indices(labels)
    for segments in _truths(truth, indices.shape):
        inside = (indices >= 0) & (segments >= 0)
        if not inside.any():
            raise ArgumentError("labels", "and `truth` share no pixel where neither is negative or masked")
        count = int(segments.max()) + 1
        pairs = indices[inside].astype(np.int64) * count + segments[inside]
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))  # sorting runs is far quicker than sorting pixels
        pairs, run_pair = np.unique(pairs[starts], return_inverse=True)
        yield _Overlap(pairs // count, np.bincount(run_pair, np.diff(starts, append=inside.sum())))


def _indices(labels: ArrayLike) -> np.ndarray:
    indices, label = as_labels(labels)
    if not len(label):
        raise ArgumentError("labels", _NOTHING_LEFT)
    return indices


def _truths(truth: ArrayLike, shape: tuple[int, ...]) -> list[np.ndarray]:
    maps: np.ma.MaskedArray = np.ma.asarray(truth)  # of a list of masked arrays too
    if maps.ndim not in (2, 3) or maps.shape[-2:] != shape or maps.dtype.kind not in "biu" or not maps.size:
        raise ArgumentError(
            "truth", f"must be one or more integer maps of shape {shape}, got {maps.dtype} of {maps.shape}"
        )
    maps = maps.reshape(-1, *shape)
    if np.ma.is_masked(maps) or not -(2**31) <= int(maps.min()) <= int(maps.max()) < 2**31:
        return [as_labels(segments)[0] for segments in maps]
    return list(maps.data.astype(np.int32))  # gaps in the numbering do no harm here, and closing them takes time
