"""Finding the price of a bit at which a file meets its target."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sspx.apps.compression.cosines import dct_matrix
from sspx.apps.compression.lossy import Trial
from sspx.apps.compression.planes import pad_to

LOWEST_PRICE, HIGHEST_PRICE = 1e-6, 1e9
_SAMPLE_BLOCKS, _SIDE = 2000, 16
_MAX_TRIALS = 24


class Target(NamedTuple):
    """At most `limit` bytes with the least error, or at most `limit` squared error in the fewest bytes."""

    is_size: bool
    limit: float

    def overshoot(self, trial: Trial) -> float:
        """The logarithm of how far past the limit a file is. Not positive if the file will do."""
        return math.log(max(len(trial.data) if self.is_size else trial.error, 1e-30) / self.limit)

    def rank(self, trial: Trial) -> tuple[float, float]:
        """Lower is better."""
        return max(self.overshoot(trial), 0), trial.error if self.is_size else len(trial.data)


class Forecast:
    """Bytes and error at any price, guessed from the spectra of a sample of blocks. Good to about a third."""

    def __init__(self, planes: np.ndarray) -> None:
        n_rows, n_cols = (max(side // _SIDE, 1) for side in planes.shape[1:])
        whole = pad_to(planes[:, : n_rows * _SIDE, : n_cols * _SIDE], (n_rows * _SIDE, n_cols * _SIDE))
        blocks = whole.reshape(-1, n_rows, _SIDE, n_cols, _SIDE).swapaxes(2, 3)
        rows, cols = np.divmod(np.linspace(0, n_rows * n_cols - 1, min(_SAMPLE_BLOCKS, n_rows * n_cols)).astype(int), n_cols)
        values = dct_matrix(_SIDE) @ blocks[:, rows, cols] @ dct_matrix(_SIDE).T
        values[..., 0, 0] -= blocks[:, rows, np.maximum(cols - 1, 0)].mean((-1, -2)) * _SIDE
        counts, edges = np.histogram(np.log2(values**2 + 1e-9), 200, (-30, 30))
        self.energies = 2 ** ((edges[1:] + edges[:-1]) / 2)
        self.counts = counts * planes.size / values.size

    def size(self, price: float) -> float:
        """Bytes."""
        ratio = self.energies / price
        return float(self.counts @ (_BITS_PER_OCTAVE * np.log2(1 + (ratio / _KNEE) ** 2))) / 8

    def error(self, price: float) -> float:
        """Summed squared error."""
        return float(self.counts @ np.minimum(self.energies, _FLOOR * price))

    def price_for(self, target: Target) -> float:
        """The price at which the forecast meets the target."""
        prices = np.geomspace(LOWEST_PRICE, HIGHEST_PRICE, 200)
        forecast = self.size if target.is_size else self.error
        return float(min(prices, key=lambda price: abs(math.log((forecast(price) + 1e-9) / target.limit))))


_BITS_PER_OCTAVE, _KNEE, _FLOOR = 1.0, 4.0, 1.5


def search(encode: Callable[[float], Trial], target: Target, price: float, first: Trial, tolerance: float, patience: int) -> Trial:
    """The best file found by the secant method, from the file `first` at `price`. It may miss an impossible target.

    The search ends when a file is within `tolerance` of the limit, or when one will do and `patience` trials are spent.
    """
    sign = -1 if target.is_size else 1
    slope = 0.55 * sign  # of the overshoot against the price's logarithm
    low, high = math.log(LOWEST_PRICE), math.log(HIGHEST_PRICE)
    best, place, miss = first, math.log(price), target.overshoot(first)
    for n_trials in range(1, _MAX_TRIALS):
        if target.overshoot(best) <= 0 and (target.overshoot(best) > -tolerance or n_trials > patience):
            break
        low, high = (low, place) if miss * sign > 0 else (place, high)
        if high - low < 1e-3:  # the file jumps here, or the range of prices ends
            if target.overshoot(best) <= 0 or place in (math.log(LOWEST_PRICE), math.log(HIGHEST_PRICE)):
                break
            low, high = math.log(LOWEST_PRICE), math.log(HIGHEST_PRICE)
        following = place - np.clip((miss + tolerance / 2) / slope, -3, 3)
        if not low < following < high:
            end = low if following <= low else high
            following = end if end in (math.log(LOWEST_PRICE), math.log(HIGHEST_PRICE)) else (low + high) / 2
        trial = encode(math.exp(following))
        secant = (target.overshoot(trial) - miss) / (following - place)
        slope = sign * float(np.clip(secant * sign, abs(slope) / 3, 2))
        best, place, miss = min(best, trial, key=target.rank), float(following), target.overshoot(trial)
    return best
