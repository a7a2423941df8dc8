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
_DRIFT = 1.7  # the outlines and blocks of one price serve for a residual within this factor of it
_USUAL_STEEPNESS = 0.7  # size falls, and error rises, about as the price to this power
_ROUGHLY = 0.3  # from a file that misses by less than this, the right price can be guessed
_WASTEFUL = 0.07  # a file that leaves more than this unused earns the search more patience
_WATER, _BITS_PER_OCTAVE, _ERROR_SHARE = 0.85, 0.68, 1.15  # of the forecast, fitted on BSDS500's training images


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

    def __init__(self, target: Target, steepness: float) -> None:
        self.target, self.steepness = target, steepness
        self.sign = -1 if target.is_size else 1
        self.bracket = [_LOWEST, _HIGHEST]
        self.last: tuple[float, float] | None = None

    def after(self, trial: Trial, margin: float) -> float:
        """The next price to try, aiming `margin` inside the limit."""
        place, miss = math.log(trial.price), self.sign * (self.target.overshoot(trial) + margin)
        if self.last and self.last[0] != place:
            self.steepness = float(np.clip((miss - self.last[1]) / (place - self.last[0]), self.steepness / 2, 2))
        self.last = place, miss
        self.bracket[miss > 0] = place
        if self.bracket[1] - self.bracket[0] < _FINEST:  # files jump here; look just past the jump
            self.bracket = [_LOWEST, _HIGHEST]
        low, high = self.bracket
        following = float(np.clip(place - np.clip(miss / self.steepness, -3, 3), _LOWEST, _HIGHEST))
        return math.exp(following if low <= following <= high else (low + high) / 2)


def approach(encode: Callable[[float, float], Trial], target: Target, price: float) -> tuple[float, Trial]:
    """A price that is about right, from as few files as will do; and the last of those."""
    secant = Secant(target, _USUAL_STEEPNESS)
    for _ in range(_MAX_APPROACHES):
        trial = encode(price, price)
        price = secant.after(trial, 0)
        if abs(target.overshoot(trial)) < _ROUGHLY:
            break
    return price, trial


def cost_at(price: float, trial: Trial) -> float:
    """What a file's recipe would cost at a nearby price. The cost's slope is the number of bits."""
    return trial.cost + (price - trial.price) * 8 * len(trial.data) * (price / trial.price) ** (-_USUAL_STEEPNESS / 2)


def search(
    encode: Callable[[float, float], Trial], target: Target, first: Trial, tolerance: float, patience: int
) -> Trial:
    """The best file found, starting from `first`. It misses the target only if no price can meet it.

    `encode` takes a price for the residual, and one for the base under it. Changing only the first is quick and smooth,
    so it is done whenever it will reach. The search ends when a file is within `tolerance` of the limit, or when one
    will do and `patience` trials are spent.
    """
    margin, best, trial = tolerance / 2, first, first
    outer = inner = Secant(target, _USUAL_STEEPNESS)
    for n_trials in range(1, _MAX_TRIALS):
        slack = -target.overshoot(best)
        if 0 <= slack < tolerance or (slack >= 0 and n_trials > patience * (3 if slack > _WASTEFUL else 1)):
            break
        if slack < 0 and n_trials > patience:
            margin = min(1.5 * margin, 1)
        if trial.price == trial.base_price:
            next_base = outer.after(trial, margin)
            steepness = _USUAL_STEEPNESS * max(trial.residual_share, 1e-3)
            # Only later files on a base allow for the restoring network, so the first is no bracket for them.
            inner, price = Secant(target, steepness), Secant(target, steepness).after(trial, margin)
        else:
            price = inner.after(trial, margin)
        if 1 / _DRIFT < price / trial.base_price < _DRIFT and price not in (trial.price, trial.base_price):
            trial = encode(price, trial.base_price)
        elif next_base != trial.base_price:
            trial = encode(next_base, next_base)
        else:
            break
        best = min(best, trial, key=target.rank)
    return best
