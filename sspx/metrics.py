"""How good superpixels are (Wang et al. 2013, section 5.2).

Where a measure takes `truth`, that is one label map or several of the same image, and the result is their mean.
Pixels whose label or truth is negative are left out, and so are those that a NumPy masked array hides. Labels may
be (H, W) or a volume's (D, H, W).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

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
    if not 0 <= tolerance < np.inf:
        raise ArgumentError("tolerance", f"must be a distance in pixels, 0 or more, got {tolerance}")
    superpixels = _superpixels(labels)
    near, found = _dilate(boundaries(superpixels), tolerance, as_spacing(spacing, superpixels.ndim)), []
    labelled = superpixels >= 0
    for segments in _truths(truth, superpixels.shape):
        found.append(near[_boundaries(segments, labelled & (segments >= 0))])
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
    # Deviations from one of the pixels keep their digits, however far from zero the values lie.
    origin = pixels[np.unravel_index(indices.argmax(), indices.shape)].astype(float)
    areas, sums, total = np.zeros(len(label)), np.zeros((len(origin), len(label))), 0.0
    for top, strip in strips(pixels, None, 0, len(pixels)):
        superpixel, values = indices[top : top + len(strip)].ravel(), strip.reshape(-1, len(origin))
        if superpixel.min() < 0:
            superpixel, values = superpixel[superpixel >= 0], values[superpixel >= 0]
        starts, lengths = _runs(superpixel)
        np.add.at(areas, superpixel[starts], lengths)
        for channel, channel_sums in enumerate(sums):
            deviations = np.subtract(values[:, channel], origin[channel], dtype=float)
            np.add.at(channel_sums, superpixel[starts], np.add.reduceat(deviations, starts))
            total += deviations @ deviations
    of_mean = (sums.sum(1) ** 2).sum() / areas.sum()
    explained, total = (sums**2 / np.maximum(areas, 1)).sum() - of_mean, total - of_mean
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
    superpixels = _superpixels(labels)
    regions = measure_regions(np.broadcast_to(np.uint8(0), superpixels.shape), superpixels, spacing=spacing)
    area, ndim = regions.area.astype(float), superpixels.ndim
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
    return _boundaries(labels, labels >= 0)


def _boundaries(labels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    marked = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        here, following = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
        marked[here] |= (labels[here] != labels[following]) & inside[following]
    return marked & inside


def _dilate(marked: np.ndarray, radius: float, spacing: np.ndarray) -> np.ndarray:
    """What lies within a distance of a marked pixel. The ball is applied row by row, shortest first."""
    reaches = np.minimum(radius / spacing, np.subtract(marked.shape, 1)).astype(int)
    offsets = np.ix_(*(np.arange(-reach, reach + 1) * size for reach, size in zip(reaches, spacing, strict=True)))
    row_lengths = np.sum(sum(offset**2 for offset in offsets) <= radius**2, axis=-1)
    near, widened = np.zeros_like(marked), marked.copy()
    for half in range(reaches[-1] + 1):
        if half:
            widened[..., half:] |= marked[..., :-half]
            widened[..., :-half] |= marked[..., half:]
        for steps in np.argwhere(row_lengths == 2 * half + 1) - reaches[:-1]:
            near[_shifted(steps)] |= widened[_shifted(-steps)]
    return near


def _shifted(steps: np.ndarray) -> tuple[slice, ...]:
    """The part of an array that is still covered after it has moved by these steps."""
    return tuple(slice(step, None) if step >= 0 else slice(step) for step in steps)


class _Overlap(NamedTuple):
    """One entry for each superpixel and true segment that meet, in order of superpixel."""

    superpixel: np.ndarray  # numbered from 0, without gaps
    shared: np.ndarray


def _overlaps(labels: ArrayLike, truth: ArrayLike) -> Iterator[_Overlap]:
    superpixels = _superpixels(labels)
    for segments in _truths(truth, superpixels.shape):
        count, tallies = int(segments.max()) + 1, []
        for top, strip in strips(superpixels[..., None], None, 0, len(superpixels)):
            superpixel, segment = strip.ravel(), segments[top : top + len(strip)].ravel()
            starts, lengths = _runs(superpixel, segment)
            superpixel, segment = superpixel[starts].astype(np.int64), segment[starts].astype(np.int64)
            counted = (superpixel >= 0) & (segment >= 0)
            tallies.append(_sum_by_key((superpixel * count + segment)[counted], lengths[counted]))
        pairs, shared = _sum_by_key(*map(np.concatenate, zip(*tallies, strict=True)))
        if not len(pairs):
            raise ArgumentError("labels", "and `truth` share no pixel where neither is negative or masked")
        yield _Overlap(np.unique(pairs // count, return_inverse=True)[1], shared)


def _runs(*sequences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and length of each run in which no sequence changes. There are far fewer runs than pixels."""
    changes = np.zeros(len(sequences[0]), bool)
    changes[:1] = True
    for sequence in sequences:
        changes[1:] |= sequence[1:] != sequence[:-1]
    starts = np.flatnonzero(changes)
    return starts, np.diff(starts, append=len(changes))


def _sum_by_key(keys: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, position = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(position, weights)


def _superpixels(labels: ArrayLike) -> np.ndarray:
    superpixels = _as_label_map(labels)
    if superpixels.max() < 0:
        raise ArgumentError("labels", _NOTHING_LEFT)
    return superpixels


def _truths(truth: ArrayLike, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    maps: Any = truth if isinstance(truth, list | tuple) else np.atleast_1d(truth)
    for segments in maps if len(maps) and np.ndim(maps[0]) == len(shape) else [maps]:
        array = np.asanyarray(segments)
        if array.shape != shape or array.dtype.kind not in "biu":
            raise ArgumentError(
                "truth", f"must be one or more integer maps of shape {shape}, got {array.dtype} of {array.shape}"
            )
        yield _as_label_map(array)


def _as_label_map(labels: ArrayLike) -> np.ndarray:
    """Integers below 2³¹, negative where they are masked. Gaps do no harm here, and closing them takes time."""
    array = np.asarray(labels)
    is_usable = array.ndim in (2, 3) and array.size and array.dtype.kind in "biu" and int(array.max()) < 2**31
    return array if is_usable and not is_masked_array(labels) else index_labels(labels)[0]
