"""Rate control: finding the lambda at which a file meets its target."""

import math
from collections.abc import Callable

import numpy as np

from sspx import serial_blas
from sspx.apps.compression.encoder.distortion import BASIS_GAINS
from sspx.apps.compression.encoder.encodings import Encoding, RateTarget
from sspx.apps.compression.encoder.planes import downsample, pad_to
from sspx.apps.compression.format.residual.transform import MIN_SIDE, dct_matrix

MIN_LAMBDA, MAX_LAMBDA = 1e-6, 1e9
_SAMPLE_BLOCKS, _SIDE = 2000, 16
_MAX_PASSES, _MAX_COARSE_PASSES = 30, 5
_MIN_LOG, _MAX_LOG, _LOG_RESOLUTION = math.log(MIN_LAMBDA), math.log(MAX_LAMBDA), 1e-3
# A steeper slope than photographs have, as noise does, is believed only of files that differ clearly.
_MAX_USUAL_SLOPE, _MAX_SLOPE, _CLEAR_RISE = 2, 40, 0.5
_BASE_REACH = 1.7  # the base layer for one lambda serves for a residual within this factor of it
_COARSE_TOLERANCE = 0.3  # from a file that misses by less than this, the right lambda can be extrapolated
_LARGE_SLACK = 0.07  # while a file leaves more than this unused, the search gets three times the passes
# The rate model's water level over lambda, and its corrections, fitted on photographs.
_WATER_LEVEL, _BITS_PER_OCTAVE, _DISTORTION_SCALE = 0.85, 0.68, 1.15


class RateModel:
    """Size and distortion at any lambda, by reverse water-filling on some blocks. Good to a tenth on photographs."""

    @serial_blas()
    def __init__(self, planes: np.ndarray, maps: np.ndarray) -> None:
        """`maps` are the weights of `distortion.py`."""
        n_rows, n_cols = (max(side // _SIDE, 1) for side in planes.shape[1:])
        whole = pad_to(planes[:, : n_rows * _SIDE, : n_cols * _SIDE], (n_rows * _SIDE, n_cols * _SIDE))
        blocks = whole.reshape(-1, n_rows, _SIDE, n_cols, _SIDE).swapaxes(2, 3)
        chosen = np.linspace(0, n_rows * n_cols - 1, min(_SAMPLE_BLOCKS, n_rows * n_cols)).astype(int)
        rows, cols = np.divmod(chosen, n_cols)
        values = dct_matrix(_SIDE) @ blocks[:, rows, cols] @ dct_matrix(_SIDE).T
        values[..., 0, 0] -= blocks[:, rows, np.maximum(cols - 1, 0)].mean((-1, -2)) * _SIDE
        weights = downsample(maps.reshape(-1, *maps.shape[2:]), _SIDE // MIN_SIDE)[:, rows, cols]
        gains = BASIS_GAINS[: maps.shape[1], _SIDE : 2 * _SIDE, _SIDE : 2 * _SIDE]
        energies = values**2 * np.einsum("ckb,kuv->cbuv", weights.reshape(*maps.shape[:2], -1), gains)
        counts, edges = np.histogram(np.log2(energies + 1e-9), 200, (-30, 30))
        self.energies = 2 ** ((edges[1:] + edges[:-1]) / 2)
        self.counts = counts * planes.size / values.size

    @serial_blas()
    def size(self, rd_lambda: float) -> float:
        """Bytes."""
        octaves = np.log2(np.maximum(self.energies / (_WATER_LEVEL * rd_lambda), 1))
        return float(self.counts @ octaves) * _BITS_PER_OCTAVE / 8

    @serial_blas()
    def distortion(self, rd_lambda: float) -> float:
        """Summed squared error."""
        return float(self.counts @ np.minimum(self.energies, _WATER_LEVEL * rd_lambda)) * _DISTORTION_SCALE

    def lambda_for(self, target: RateTarget) -> float:
        """The lambda at which the model meets the target."""
        lambdas = np.geomspace(MIN_LAMBDA, MAX_LAMBDA, 500)
        estimate = self.size if target.is_size else self.distortion
        return float(min(lambdas, key=lambda rd_lambda: abs(math.log((estimate(rd_lambda) + 1e-9) / target.limit))))


class Secant:
    """The secant method, safeguarded by bisection, on the logarithms of lambda and of size or distortion.

    Size is first taken to fall, and distortion to rise, as lambda to the power `slope`.
    """

    def __init__(self, target: RateTarget, slope: float) -> None:
        self.target, self.slope = target, slope
        self.sign = -1 if target.is_size else 1
        self.bracket = [_MIN_LOG, _MAX_LOG]
        self.last: tuple[float, float] | None = None

    def next_lambda(self, encoding: Encoding, margin: float) -> float:
        """The next lambda to try, aiming `margin` inside the limit."""
        log_lambda, excess = math.log(encoding.rd_lambda), self.sign * (self.target.overshoot(encoding) + margin)
        if self.last and self.last[0] != log_lambda:
            rise = excess - self.last[1]
            steepest = _MAX_SLOPE if abs(rise) > _CLEAR_RISE else max(_MAX_USUAL_SLOPE, self.slope)
            self.slope = float(np.clip(rise / (log_lambda - self.last[0]), self.slope / 2, steepest))
        self.last = log_lambda, excess
        self.bracket[excess > 0] = log_lambda
        if self.bracket[1] - self.bracket[0] < _LOG_RESOLUTION:  # a discontinuity; look just past it
            self.bracket = [_MIN_LOG, _MAX_LOG]
        low, high = self.bracket
        following = float(np.clip(log_lambda - np.clip(excess / self.slope, -3, 3), _MIN_LOG, _MAX_LOG))
        return math.exp(following if low <= following <= high else (low + high) / 2)


def coarse_search(
    encode: Callable[[float, float], Encoding], target: RateTarget, rd_lambda: float, slope: float
) -> tuple[float, Encoding, float]:
    """A lambda that is about right, from as few files as will do; the last of those; and the slope to go on with."""
    secant = Secant(target, slope)
    for _ in range(_MAX_COARSE_PASSES):
        encoding = encode(rd_lambda, rd_lambda)
        rd_lambda = secant.next_lambda(encoding, 0)
        if abs(target.overshoot(encoding)) < _COARSE_TOLERANCE:
            break
    return rd_lambda, encoding, secant.slope if secant.slope > _MAX_USUAL_SLOPE else slope


def rd_cost_at(rd_lambda: float, encoding: Encoding, slope: float) -> float:
    """The cost that a file's settings would have at a nearby lambda. The cost's derivative is the rate."""
    change, ratio = rd_lambda - encoding.rd_lambda, rd_lambda / encoding.rd_lambda
    return encoding.rd_cost + change * 8 * len(encoding.data) * ratio ** (-slope / 2)


def fine_search(
    encode: Callable[[float, float], Encoding],
    target: RateTarget,
    first: Encoding,
    tolerance: float,
    n_passes: int,
    slope: float,
) -> Encoding:
    """The best file found, starting from `first`. It misses the target only if no lambda can meet it.

    `encode` takes a lambda for the residual, and one for the base layer. Changing only the first is quick and smooth,
    so it is done whenever it will reach. The search ends when a file is within `tolerance` of the limit, or when one
    meets the target and `n_passes` passes are spent.
    """
    margin, best, encoding = tolerance / 2, first, first
    outer = inner = Secant(target, slope)
    for n_done in range(1, _MAX_PASSES):
        slack = -target.overshoot(best)
        if 0 <= slack < tolerance or (slack >= 0 and n_done > n_passes * (3 if slack > _LARGE_SLACK else 1)):
            break
        if slack < 0 and n_done > n_passes:
            margin = min(1.5 * margin, 1)
        if encoding.rd_lambda == encoding.base_lambda:
            next_base = outer.next_lambda(encoding, margin)
            part = slope * max(encoding.residual_fraction, 1e-3)
            # Only later files on a base layer allow for the restoration filter, so the first cannot bracket them.
            inner, rd_lambda = Secant(target, part), Secant(target, part).next_lambda(encoding, margin)
        else:
            rd_lambda = inner.next_lambda(encoding, margin)
        is_new = rd_lambda not in (encoding.rd_lambda, encoding.base_lambda)
        if is_new and 1 / _BASE_REACH < rd_lambda / encoding.base_lambda < _BASE_REACH:
            encoding = encode(rd_lambda, encoding.base_lambda)
        elif next_base != encoding.base_lambda:
            encoding = encode(next_base, next_base)
        else:
            break
        best = min(best, encoding, key=target.rank)
    return best
