"""The distortion that the encoder minimises: squared error, weighted by plane, place and frequency.

The error is seen through a few overlapping *filters*. Filter 0 passes everything, and alone it gives plain squared
error. Filter 1 + s passes the local variation of the error after shrinking it 2**s times, which is what a multi-scale
SSIM compares. Each filter has a weight at each 4 x 4 unit of each plane. A transform coefficient's weight is then the
sum, over the filters, of the block's mean weight times the fraction of that basis function which passes.
"""

from dataclasses import replace

import numpy as np

from sspx import kernel, serial_blas
from sspx.apps.compression.encoder.planes import downsample, pad_to
from sspx.apps.compression.encoder.quantisation import step_to_qp
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.quantisation import QP_PER_OCTAVE, sample_grid
from sspx.apps.compression.format.residual.levels import MAX_MATRIX, N_KNOTS
from sspx.apps.compression.format.residual.setup import padded_shape
from sspx.apps.compression.format.residual.transform import MAX_SIDE, MIN_SIDE, SIDES, dct_matrix

N_SCALES = 5
WINDOW_SIGMA = 1.5  # of the Gaussian over which variation is local, in shrunken pixels


def filter_gains(vertical: np.ndarray, horizontal: np.ndarray) -> np.ndarray:
    """The fraction of energy that each filter passes, (filters, n, m), from two results of `axis_gains`."""
    passed = vertical[:, :, :, None] * horizontal[:, :, None, :]
    return np.concatenate([np.ones_like(passed[0, :1]), passed[0] - passed[1]]).astype(np.float32)


def axis_gains(frequencies: np.ndarray) -> np.ndarray:
    """Along one axis, what shrinking keeps of each frequency, and what the window then keeps: (2, scales, n)."""
    factors = 2.0 ** np.arange(N_SCALES)[:, None]
    angle = np.pi * frequencies * np.sqrt(factors**2 - 1)
    shrunk = 1 / (1 + angle**2 / 3 + angle**4 / 14)  # the envelope of a box filter, without its nulls
    return np.stack([shrunk, shrunk * np.exp(-((2 * np.pi * WINDOW_SIGMA * frequencies * factors) ** 2))])


@serial_blas()
def _basis_gains() -> np.ndarray:
    """`filter_gains` of the DCT's basis functions, laid out like the format's `BANDS`."""
    n_points = 1024
    by_frequency, gains = axis_gains(np.abs(np.fft.fftfreq(n_points))), np.zeros((2, N_SCALES, 2 * MAX_SIDE))
    for side in SIDES:
        spectra = np.abs(np.fft.fft(dct_matrix(side), n_points)) ** 2 / n_points
        gains[..., side : 2 * side] = by_frequency @ spectra.T
    return filter_gains(gains, gains)


BASIS_GAINS = _basis_gains()
LAMBDA_PER_SQUARED_UNIT = 0.125  # the residual's searches scale errors so that a bit is worth this
SQUARED_STEP = 0.46  # on that scale; lower makes the quantiser finer and the trellis keener to save bits
_LEAST_WEIGHT = 1e-3  # of a pixel that does not matter
_TYPICAL_KNOT = 5  # at whose frequency luma has the header's QP
_REGION_FREQUENCY = 0.04  # in cycles per pixel: where the region layer's errors are taken to lie


class Weighting:
    """The weights of one picture, and the quantisers that suit them."""

    def __init__(self, maps: np.ndarray, pixel_weights: np.ndarray | None, header: LossyHeader) -> None:
        """`maps` is float32 (C, filters, rows, columns) of units, and `pixel_weights` (H, W) multiply all of it."""
        self.header, self.shares = header, np.ones(maps.shape[2:], np.float32)
        if pixel_weights is not None:
            self.shares = to_units(downsample(pixel_weights[None], MIN_SIDE)[0], MIN_SIDE, header.shape)
            self.shares = np.maximum(self.shares, np.float32(_LEAST_WEIGHT))
        self.maps = maps * self.shares
        # Band 0 of the format is at 1/256 of a cycle per pixel along both axes.
        logs = np.transpose([self._mean_logs(2.0**knot * 2**0.5 / 256) for knot in range(N_KNOTS)])
        self.typical = float(2 ** logs[0, _TYPICAL_KNOT])
        knots = np.rint(QP_PER_OCTAVE / 2 * (logs[0, _TYPICAL_KNOT] - logs))
        self.knots = knots.clip(-MAX_MATRIX, MAX_MATRIX).astype(np.int64)  # of the planes' quantisation matrices
        self.regional = float(2 ** self._mean_logs(_REGION_FREQUENCY)[0])

    def scaled_maps(self, rd_lambda: float) -> np.ndarray:
        """The maps on the scale of the residual's searches."""
        return self.maps * np.float32(LAMBDA_PER_SQUARED_UNIT / rd_lambda)

    def residual_qp(self, rd_lambda: float) -> int:
        return step_to_qp((SQUARED_STEP / LAMBDA_PER_SQUARED_UNIT * rd_lambda / self.typical) ** 0.5)

    def region_lambda(self, rd_lambda: float) -> float:
        """The lambda that goes with `region_weights`."""
        return rd_lambda / self.regional

    def region_weights(self, cell: int) -> np.ndarray | None:
        """One weight for each cell of the region layer, unless all are 1."""
        if not self.header.is_adaptive:
            return None
        weights = _at_frequency(self.maps[:1], _REGION_FREQUENCY)[0] / np.float32(self.regional)
        return sample_grid(weights, MIN_SIDE, replace(self.header, cell=cell).grid_shape, cell)

    def _mean_logs(self, frequency: float) -> np.ndarray:
        """For each plane, the mean logarithm of a frequency's weight, over a sample of the units that matter."""
        shares = self.shares[::3, ::3]
        return (np.log2(_at_frequency(self.maps[..., ::3, ::3], frequency)) * shares).sum((1, 2)) / shares.sum()


def _at_frequency(maps: np.ndarray, frequency: float) -> np.ndarray:
    """The weights (C, rows, columns) of a wave at an angle midway between the axes and the diagonal."""
    gains = axis_gains(frequency * np.array([np.cos(np.pi / 8), np.sin(np.pi / 8)]))
    return np.einsum("k,ckij->cij", filter_gains(gains, gains)[: maps.shape[1], 0, 1], maps)


def plain_maps(shape: tuple[int, ...]) -> np.ndarray:
    """The maps of plain squared error, for planes of `shape`."""
    return np.ones((shape[0], 1, *(side // MIN_SIDE for side in padded_shape((shape[1], shape[2])))), np.float32)


def distortion(weights: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The distortion of each plane of `error` (C, H, W), under `weights` (C, filters, rows, columns).

    Here, for speed, local variation is that within squares of 4 x 4.
    """
    totals = np.zeros(len(error))
    for index, maps in enumerate(weights.swapaxes(0, 1)):
        if index > 1:
            error = halve(error)
        padded = np.ascontiguousarray(pad_to(error, tuple(-(-side // MIN_SIDE) * MIN_SIDE for side in error.shape[1:])))
        factor, sums = 1 << max(index - 1, 0), np.empty((2, padded.shape[2]), np.float32)
        for plane, weight in enumerate(downsample(maps, factor)):
            totals[plane] += factor**2 * _sum_squares(padded[plane], np.ascontiguousarray(weight), index > 0, sums)
    return totals


def to_units(values: np.ndarray, side: int, shape: tuple[int, ...]) -> np.ndarray:
    """A map with one value for each square of `side` pixels, sampled at each unit of a picture's superblocks."""
    return sample_grid(values, side, tuple(n // MIN_SIDE for n in padded_shape((shape[0], shape[1]))), MIN_SIDE)


def halve(planes: np.ndarray) -> np.ndarray:
    """The mean of each 2 x 2 square. An odd last row or column repeats."""
    small = np.empty((len(planes), -(-planes.shape[1] // 2), -(-planes.shape[2] // 2)), np.float32)
    _halve(np.ascontiguousarray(planes), small)
    return small


@kernel(fast=True)
def _halve(planes: np.ndarray, small: np.ndarray) -> None:
    for plane in range(len(planes)):
        for row in range(small.shape[1]):
            upper, lower = planes[plane, 2 * row], planes[plane, min(2 * row + 1, planes.shape[1] - 1)]
            line = small[plane, row]
            line[-1] = (upper[-1] + lower[-1]) * np.float32(0.5)
            for x in range(len(upper) // 2):
                line[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]) * np.float32(0.25)


@kernel(fast=True)
def _sum_squares(error: np.ndarray, weights: np.ndarray, is_centred: bool, sums: np.ndarray) -> float:
    """The weighted sum over squares of 4 x 4 of their squared values, about their mean if `is_centred`."""
    total, plain, squared = 0.0, sums[0], sums[1]
    for row in range(len(error) // 4):
        a, b, c, d = error[4 * row], error[4 * row + 1], error[4 * row + 2], error[4 * row + 3]
        for x in range(len(a)):
            plain[x], squared[x] = a[x] + b[x] + c[x] + d[x], a[x] * a[x] + b[x] * b[x] + c[x] * c[x] + d[x] * d[x]
        for col in range(len(a) // 4):
            x = 4 * col
            centre = (plain[x] + plain[x + 1] + plain[x + 2] + plain[x + 3]) * is_centred / 4
            total += weights[row, col] * (squared[x] + squared[x + 1] + squared[x + 2] + squared[x + 3] - centre**2)
    return total
