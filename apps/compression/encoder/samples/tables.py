"""Finding the few values or colours that a picture uses."""

from typing import NamedTuple

import numpy as np

from sspx import kernel, serial_blas
from sspx.apps.compression.format.samples.history import mix
from sspx.apps.compression.format.storage import as_int

Histogram = tuple[np.ndarray, np.ndarray]  # the distinct values in rising order, and how often each occurs

_MAX_UNION = 1.3  # channels share a table if that is at most this much longer than the longest of their own
_BACKGROUND_SHARE = 0.2  # a value that is commoner than this stays exact under a bound
_MIN_SAVING = 0.04  # bits per sample
_MAX_COUNTED = 1 << 16  # values under this are counted, which is quicker than sorting them


class Tables(NamedTuple):
    """Samples as places in tables of rising values."""

    tables: list[np.ndarray]  # uint32: one for all the channels, or one for each
    indices: np.ndarray  # (H, W, C)

    def samples(self) -> np.ndarray:
        """The values that the indices stand for."""
        channels = np.split(self.indices, len(self.tables), 2)
        return np.dstack([table.take(indices) for table, indices in zip(self.tables, channels, strict=True)])


def histograms_of(samples: np.ndarray, valid: np.ndarray | None) -> list[Histogram]:
    """A histogram of each channel's valid samples, or one of them all if the channels use much the same values."""
    pixels = samples.reshape(-1, samples.shape[2]) if valid is None else samples[valid]
    histograms = [_histogram(channel) for channel in pixels.T]
    used, places = np.unique(np.concatenate([used for used, _ in histograms]), return_inverse=True)
    if len(used) > _MAX_UNION * max(len(used) for used, _ in histograms):
        return histograms
    return [(used, np.bincount(places, np.concatenate([counts for _, counts in histograms])).astype(np.int64))]


def _histogram(values: np.ndarray) -> Histogram:
    if values.max(initial=0) >= _MAX_COUNTED:
        used, counts = np.unique(values, return_counts=True)
        return used.astype(np.int64), counts
    counts = np.bincount(values)
    return np.flatnonzero(counts), counts[counts > 0]


def common_step(histograms: list[Histogram]) -> int:
    """The greatest common divisor of the gaps between the values. An array is divided by it."""
    return int(np.gcd.reduce(np.diff(np.concatenate([used for used, _ in histograms])))) or 1


@serial_blas()
def is_sparse(histograms: list[Histogram]) -> bool:
    """Whether closing the gaps between the values saves clearly more bits than their table takes."""
    divisor, saving = common_step(histograms), 0.0
    for used, counts in histograms:
        typical = np.minimum(counts, 4 * np.median(counts))  # a background is cheap anyway
        saving += np.log2(np.diff(used) // divisor) @ (typical[1:] - 2) - 2 * len(used) - _MIN_SAVING * typical.sum()
    return bool(saving > 0)


def rank(samples: np.ndarray, histograms: list[Histogram], max_error: int) -> Tables:
    """Gather the values of each histogram into as few bins as `max_error` allows, and number the samples' bins."""
    tables, indices = [], []
    for channels, (used, counts) in zip(np.split(samples, len(histograms), 2), histograms, strict=True):
        ends, values = np.empty((2, len(used)), np.int64)
        n_bins = _fill_bins(used, counts > _BACKGROUND_SHARE * counts.sum(), max_error, ends, values)
        tables.append(values[:n_bins].astype(np.uint32))
        ends = ends[: n_bins - 1]  # skipped pixels may lie beyond the last bin
        if used[-1] < _MAX_COUNTED:
            indices.append(ends.searchsorted(np.arange(used[-1] + 1)).astype(np.uint16).take(channels, mode="clip"))
        else:
            indices.append(ends.searchsorted(channels).astype(np.uint32))
    return Tables(tables, np.dstack(indices))


@kernel
def _fill_bins(
    used: np.ndarray, is_background: np.ndarray, max_error: int, ends: np.ndarray, values: np.ndarray
) -> int:
    """Find each bin's last value and the value that stands for it: a background if it holds one, else its middle."""
    n_bins = first = 0
    while first < len(used):
        last, background = first, first if is_background[first] else -1
        while last + 1 < len(used):
            reach = used[background] + max_error if background >= 0 else used[first] + 2 * max_error
            is_anchor = background < 0 and is_background[last + 1]
            if used[last + 1] > (used[first] + max_error if is_anchor else reach):
                break
            last, background = last + 1, last + 1 if is_anchor else background
        ends[n_bins] = used[last]
        values[n_bins] = used[background] if background >= 0 else (used[first] + used[last]) // 2
        n_bins, first = n_bins + 1, last + 1
    return n_bins


def find_palette(
    samples: np.ndarray, valid: np.ndarray | None, max_colours: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The (n, C) colours from dark to light and each pixel's index, or None if there are more than `max_colours`.

    A pixel that is not valid gets the index of the last one that is.
    """
    pixels = np.ascontiguousarray(samples, np.uint32).reshape(-1, samples.shape[2])
    is_valid = np.ones(len(pixels), bool) if valid is None else valid.flatten()
    n_bits = max_colours.bit_length() + 1
    firsts, indices = np.full(1 << n_bits, -1, np.int64), np.empty(len(pixels), np.uint32)
    if not _hash_colours(pixels, is_valid, max_colours, 32 - n_bits, firsts, indices):
        return None
    slots = np.flatnonzero(firsts >= 0)
    colours = pixels[firsts[slots]]
    order = np.lexsort((*colours.T, colours.sum(1)))
    places = np.zeros(len(firsts), np.uint32)
    places[slots[order]] = np.arange(len(order))
    return colours[order], places.take(indices).reshape(samples.shape[:2])


@kernel
def _hash_colours(
    pixels: np.ndarray, valid: np.ndarray, max_colours: int, shift: int, firsts: np.ndarray, indices: np.ndarray
) -> bool:
    """Give each pixel the slot of its colour, by open addressing; `firsts` holds the first pixel of each."""
    slot = n_colours = as_int(0)
    for i in range(len(pixels)):
        if valid[i] and not (n_colours and _is_same(pixels, i, firsts[slot])):
            slot = colour_key(pixels, i) >> shift
            while firsts[slot] >= 0 and not _is_same(pixels, i, firsts[slot]):
                slot = slot + 1 & len(firsts) - 1
            if firsts[slot] < 0:
                firsts[slot], n_colours = i, n_colours + 1
                if n_colours > max_colours:
                    return False
        indices[i] = slot
    return True


@kernel
def colour_key(pixels: np.ndarray, i: int) -> int:
    """The key of one of (n, C) pixels."""
    key = as_int(0)
    for channel in range(pixels.shape[1]):
        key = mix(key, as_int(pixels[i, channel]))
    return key


@kernel
def _is_same(pixels: np.ndarray, first: int, second: int) -> bool:
    is_same = True
    for channel in range(pixels.shape[1]):
        is_same &= pixels[first, channel] == pixels[second, channel]
    return is_same
