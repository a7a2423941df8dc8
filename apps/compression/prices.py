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
_MAX_TRIALS, _MAX_APPROACHES = 30, 5
_LOWEST, _HIGHEST, _FINEST = math.log(LOWEST_PRICE), math.log(HIGHEST_PRICE), 1e-3
_USUAL_STEEPNESS = 0.6  # size falls, and error rises, about as the price to this power
_ROUGHLY = 0.3  # from a file that misses by less than this, the right price can be guessed
_WASTEFUL = 0.09  # a file that leaves more than this unused earns the search double patience
_WATER, _BITS_PER_OCTAVE, _ERROR_SHARE = 0.85, 0.69, 1.15  # of the forecast, fitted on BSDS500's training images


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
    """Bytes and error at any price, by reverse water-filling on some blocks. Good to a tenth on photographs."""

    def __init__(self, planes: np.ndarray) -> None:
        n_rows, n_cols = (max(side // _SIDE, 1) for side in planes.shape[1:])
        whole = pad_to(planes[:, : n_rows * _SIDE, : n_cols * _SIDE], (n_rows * _SIDE, n_cols * _SIDE))
        blocks = whole.reshape(-1, n_rows, _SIDE, n_cols, _SIDE).swapaxes(2, 3)
        rows, cols = np.divmod(
            np.linspace(0, n_rows * n_cols - 1, min(_SAMPLE_BLOCKS, n_rows * n_cols)).astype(int), n_cols
        )
        values = dct_matrix(_SIDE) @ blocks[:, rows, cols] @ dct_matrix(_SIDE).T
        values[..., 0, 0] -= blocks[:, rows, np.maximum(cols - 1, 0)].mean((-1, -2)) * _SIDE
        counts, edges = np.histogram(np.log2(values**2 + 1e-9), 200, (-30, 30))
        self.energies = 2 ** ((edges[1:] + edges[:-1]) / 2)
        self.counts = counts * planes.size / values.size

    def size(self, price: float) -> float:
        """Bytes."""
        return float(self.counts @ np.log2(np.maximum(self.energies / (_WATER * price), 1))) * _BITS_PER_OCTAVE / 8

    def error(self, price: float) -> float:
        """Summed squared error."""
        return float(self.counts @ np.minimum(self.energies, _WATER * price)) * _ERROR_SHARE

    def price_for(self, target: Target) -> float:
        """The price at which the forecast meets the target."""
        prices = np.geomspace(LOWEST_PRICE, HIGHEST_PRICE, 500)
        forecast = self.size if target.is_size else self.error
        return float(min(prices, key=lambda price: abs(math.log((forecast(price) + 1e-9) / target.limit))))


class Secant:
    """Proposes prices, learning from each file how size or error follows the price. Works on logarithms."""

    def __init__(self, target: Target, margin: float) -> None:
        self.target, self.margin = target, margin  # it aims this far inside the limit
        self.sign = -1 if target.is_size else 1
        self.steepness = _USUAL_STEEPNESS
        self.bracket = [_LOWEST, _HIGHEST]
        self.last: tuple[float, float] | None = None

    def after(self, trial: Trial) -> float:
        """The next price to try."""
        place, miss = math.log(trial.price), self.sign * (self.target.overshoot(trial) + self.margin)
        if self.last and self.last[0] != place:
            self.steepness = float(np.clip((miss - self.last[1]) / (place - self.last[0]), self.steepness / 2, 2))
        self.last = place, miss
        self.bracket[miss > 0] = place
        if self.bracket[1] - self.bracket[0] < _FINEST:  # files jump here; look just past the jump
            self.bracket = [_LOWEST, _HIGHEST]
        low, high = self.bracket
        following = float(np.clip(place - np.clip(miss / self.steepness, -3, 3), _LOWEST, _HIGHEST))
        return math.exp(following if low <= following <= high else (low + high) / 2)


def approach(encode: Callable[[float], Trial], target: Target, price: float) -> tuple[float, Trial]:
    """A price that is about right, from as few files as will do; and the last of those."""
    secant = Secant(target, 0)
    for _ in range(_MAX_APPROACHES):
        trial = encode(price)
        price = secant.after(trial)
        if abs(target.overshoot(trial)) < _ROUGHLY:
            break
    return price, trial


def cost_at(price: float, trial: Trial) -> float:
    """What a file's recipe would cost at a nearby price. The cost's slope is the number of bits."""
    return trial.cost + (price - trial.price) * 8 * len(trial.data) * (price / trial.price) ** (-_USUAL_STEEPNESS / 2)


def search(encode: Callable[[float], Trial], target: Target, first: Trial, tolerance: float, patience: int) -> Trial:
    """The best file found, starting from `first`. It misses the target only if no price can meet it.

    The search ends when a file is within `tolerance` of the limit, or when one will do and `patience` trials are spent.
    """
    secant, best, trial = Secant(target, tolerance / 2), first, first
    for n_trials in range(1, _MAX_TRIALS):
        slack = -target.overshoot(best)
        if 0 <= slack < tolerance or (slack >= 0 and n_trials > patience * (2 if slack > _WASTEFUL else 1)):
            break
        if slack < 0 and n_trials > patience:
            secant.margin *= 2
        price = secant.after(trial)
        if price == trial.price:
            break
        trial = encode(price)
        best = min(best, trial, key=target.rank)
    return best
