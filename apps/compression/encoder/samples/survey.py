"""A quick look at a picture: how much of it repeats, and about how many bits it needs."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.samples.tables import colour_key
from sspx.apps.compression.format.entropy.features import log_magnitude
from sspx.apps.compression.format.samples.history import mix
from sspx.apps.compression.format.storage import as_int

_TABLE_BITS = 17
_MIN_STREAK = 4  # pixels in a row that their neighbourhoods foretold, from which it is no longer chance


class SampleSurvey(NamedTuple):
    """The valid pixels, counted by what would predict them."""

    n_flat: int  # the same as the four nearest
    n_repeated: int  # inside a stretch that occurred before
    n_neighbourly: int  # otherwise the same as the pixel to the left or above
    n_recalled: int  # otherwise what followed the same neighbourhood last time
    n_new: int
    error_bits: int  # the summed log2(1 + |error|) of the new pixels' samples
    n_cracks: int  # pairs of neighbours that differ
    n_channels: int

    @property
    def n_busy(self) -> int:
        """The pixels that are not flat."""
        return self.n_repeated + self.n_neighbourly + self.n_recalled + self.n_new

    @property
    def n_pixels(self) -> int:
        """All of them."""
        return self.n_flat + self.n_busy

    @property
    def estimated_size(self) -> int:
        """In bytes. The coder finds more repeats than the survey does, so a picture with some gets a discount."""
        bits = 1.2 * self.error_bits + 1.1 * self.n_channels * self.n_new + self.n_neighbourly + self.n_recalled
        return int(bits * (1 - 0.6 * self.n_repeated / max(self.n_busy, 1)) / 8) + 4


def survey_samples(samples: np.ndarray, valid: np.ndarray | None) -> SampleSurvey:
    """SampleSurvey (H, W, C) uint32 samples."""
    pixels, width = samples.reshape(-1, samples.shape[2]), samples.shape[1]
    is_valid = np.ones(len(pixels), bool) if valid is None else valid.flatten()
    keys, followers = np.zeros(len(pixels) + width + 2, np.uint32), np.zeros((1 << _TABLE_BITS, 2), np.uint32)
    return SampleSurvey._make([*map(int, _survey(pixels, is_valid, width, keys, followers)), samples.shape[2]])


@kernel
def _survey(pixels: np.ndarray, valid: np.ndarray, width: int, keys: np.ndarray, followers: np.ndarray) -> tuple:
    """`keys` starts a row and two pixels before the picture. `followers` holds where each context was last,
    and the key there, which saves a second miss of the processor's cache.
    """
    n_flat = n_repeated = n_neighbourly = n_recalled = n_new = eighths = n_cracks = streak = distance = 0
    for i in range(len(pixels)):
        corner, north, west = as_int(keys[i + 1]), as_int(keys[i + 2]), as_int(keys[i + width + 1])
        keys[i + width + 2] = key = colour_key(pixels, i) if valid[i] else north
        if not valid[i]:
            continue
        if key == west and key == north and key == corner and key == keys[i + 3]:
            n_flat += 1
            continue
        n_cracks += as_int(key != west) + as_int(key != north)
        context = mix(mix(mix(mix(west, as_int(1)), north), corner), as_int(keys[i + width]))
        context = mix(context, as_int(keys[i + min(3, width + 1)])) >> 32 - _TABLE_BITS
        at = i + width + 2
        if streak >= _MIN_STREAK and keys[at - distance] == key:  # keep to the repeat that has been found
            streak += 1
        else:
            distance, streak = at - as_int(followers[context, 0]), (streak + 1) * (followers[context, 1] == key)
        followers[context, 0], followers[context, 1] = at, key
        if streak >= _MIN_STREAK:
            n_repeated += 1
        elif key in (west, north):
            n_neighbourly += 1
        elif streak:
            n_recalled += 1
        else:
            n_new, eighths = n_new + 1, eighths + _error_eighths(pixels, valid, i, width)
    return n_flat, n_repeated, n_neighbourly, n_recalled, n_new, eighths >> 3, n_cracks


@kernel
def _error_eighths(pixels: np.ndarray, valid: np.ndarray, i: int, width: int) -> int:
    """Predict from the mean of two neighbours, corrected by the error of the channel before if that helps."""
    west, north = max(i - 1, 0), max(i - width if i >= width else i - 1, 0)
    west, north = west if valid[west] else north, north if valid[north] else west
    total = previous = as_int(0)
    for channel in range(pixels.shape[1]):
        error = as_int(pixels[i, channel]) - (as_int(pixels[west, channel]) + as_int(pixels[north, channel]) >> 1)
        size, previous = min(abs(error), abs(error - previous)), error
        total += log_magnitude(size) if size < 1 << 15 else 120 + log_magnitude(size >> 15)
    return total
