"""The perceptual model behind ``tune="looks"``: where, and at which frequencies, errors are seen.

It follows SSIMULACRA2 (Sneyers, 2023), which was fitted to people's ratings. At each scale and in each XYB plane, that
metric maps three faults: SSIM's dissimilarity, edges that were added, and edges that were lost. It sums their means
and their 4-norms. The encoder can only minimise weighted squared error, so this is iteratively reweighted least
squares: code the picture, measure the metric's slope with respect to the squared error at each place and scale, and
code it again with those weights.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.colour import cones_to_xyb, to_cones
from sspx.apps.compression.encoder.distortion import N_SCALES, WINDOW_SIGMA, halve, plain_maps, to_units
from sspx.apps.compression.format.colour import XYB_SCALES
from sspx.apps.compression.format.regions.softness import mirror
from sspx.apps.compression.format.upsampling import upsample

Y, X, B = range(3)
_NONE = (0, 0)
# The metric's larger weights, by plane and scale: on the mean and the 4-norm of each of the three faults.
TERMS = {
    (Y, 0): ((0, 7.47), _NONE, (0, 17.4)),
    (Y, 1): ((0, 6.68), _NONE, (0, 1.03)),
    (Y, 2): ((225, 19.2), _NONE, _NONE),
    (Y, 3): ((176, 24.4), _NONE, _NONE),
    (Y, 4): ((0, 34.8), (0, 44.8), _NONE),
    (X, 1): ((0, 1.10), _NONE, _NONE),
    (X, 2): ((0, 1.84), (0, 11.4), _NONE),
    (X, 3): ((0, 1.88), (0, 10.9), _NONE),
    (X, 4): (_NONE, (0.97, 1.0), _NONE),
    (B, 3): ((0, 8.83), (0, 23.2), _NONE),
    (B, 4): ((95.1, 0), (0.99, 171), (0.98, 0.98)),
}
METRIC_UNITS = np.array([1, 14, 1], np.float32) / np.array(XYB_SCALES, np.float32)  # for each unit of a plane
STABILISER = 9e-4  # SSIM's constant: the variance below which texture hides nothing
_WEIGHT_SCALE = 4  # brings a typical weight near 1, so that lambdas are like those for PSNR
# The metric is blind to fine colour and to slow drifts of hue, is lenient on sharp details such as eyes and lettering,
# and means little on very coarse pictures. So part of the weight is plain squared error of Y, X and B: this share at
# least, and half at this lambda. That costs about 3% of the bytes at equal score.
_PLAIN_WEIGHTS, _LEAST_PLAIN_SHARE, _HALF_PLAIN_LAMBDA = np.array([0.3, 1.5, 0.4]), 0.16, 2000
_LEARNING_RATES = (0.45, 0.35, 0.3)  # for the first updates and the rest; at higher rates the 4-norms oscillate
_SHIFT_SCALE, _SHIFT_GAIN = 2, np.float32(0.9)  # the scale at which brightness is corrected, and how fully
_RADIUS = 4
_WINDOW = np.exp(-0.5 * (np.arange(-_RADIUS, _RADIUS + 1, dtype=np.float32) / WINDOW_SIGMA) ** 2)
_WINDOW /= _WINDOW.sum()


class _Moments(NamedTuple):
    """One plane at one scale, in the metric's units, with its local mean and variance."""

    values: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


class PerceptualModel:
    """The weights for one picture, and the planes to aim at. Both improve with each call of `update`."""

    def __init__(self, samples: np.ndarray, pixel_weights: np.ndarray | None = None) -> None:
        self.samples, self.pyramid = samples, _pyramid(samples)
        self.visibility = None if pixel_weights is None else np.sqrt(pixel_weights)
        self.share = 1.0 if pixel_weights is None else float(pixel_weights.mean()) + 1e-9  # of the picture that counts
        self.planes, self.n_updates = self.pyramid[0], 0
        self.moments = {term: _moments(self.pyramid, *term) for term in TERMS if term[0] < len(samples)}
        self.slopes = {term: _expected_slopes(term, moments.variance) for term, moments in self.moments.items()}

    def weights(self, rd_lambda: float) -> np.ndarray:
        """The maps of `distortion.py`. The coarser the picture, the more of them is plain squared error."""
        shape, plain_share = self.planes.shape, rd_lambda / (rd_lambda + _HALF_PLAIN_LAMBDA)
        weights = np.zeros((shape[0], 1 + N_SCALES, *plain_maps(shape).shape[2:]), np.float32)
        weights[:, 0] = _PLAIN_WEIGHTS[: shape[0], None, None] * (_LEAST_PLAIN_SHARE + plain_share)
        for (plane, scale), slopes in self.slopes.items():
            factor = _WEIGHT_SCALE * METRIC_UNITS[plane] ** 2 * (1 - plain_share)
            weights[plane, 1 + scale] = to_units(slopes, max(1 << scale, 4), shape[1:]) * factor
        return weights

    def update(self, decoded: np.ndarray, decoded_planes: np.ndarray) -> float:
        """Learn from the samples and planes of a coded picture. Returns its loss, which the metric makes a score of."""
        if self.visibility is not None:  # or errors that nobody sees would fill the 4-norms
            decoded = self.samples + self.visibility * (decoded - self.samples)
            decoded_planes = self.pyramid[0] + self.visibility * (decoded_planes - self.pyramid[0])
        pyramid, loss = _pyramid(decoded), 0.0
        rate = _LEARNING_RATES[min(self.n_updates, len(_LEARNING_RATES) - 1)]
        for term, original in self.moments.items():
            value, slopes = _measure(original, _moments(pyramid, *term), TERMS[term], self.share)
            self.slopes[term] += np.float32(rate) * (_at_most_units(slopes, term[1]) - self.slopes[term])
            loss += value
        # Seen from afar, pixels blend in linear light, so texture that loses contrast also turns darker. Aim brighter.
        expected = decoded_planes - self.pyramid[0]
        for _ in range(_SHIFT_SCALE):
            expected = halve(expected)
        shift = (pyramid[_SHIFT_SCALE] - self.pyramid[_SHIFT_SCALE] - expected) * _SHIFT_GAIN
        self.planes = self.pyramid[0] - upsample(shift, 1 << _SHIFT_SCALE, decoded.shape[1:], 0)
        self.n_updates += 1
        return loss


def _pyramid(samples: np.ndarray) -> list[np.ndarray]:
    """XYB planes at each scale, shrunk in linear light."""
    cones = [to_cones(samples)]
    for _ in range(1, N_SCALES):
        cones.append(halve(cones[-1]))
    return [cones_to_xyb(level) for level in cones]


def _moments(pyramid: list[np.ndarray], plane: int, scale: int) -> _Moments:
    values = pyramid[scale][plane] * METRIC_UNITS[plane]
    mean = _blur(values)
    return _Moments(values, mean, np.maximum(_blur(values * values) - mean * mean, 0))


def _at_most_units(values: np.ndarray, scale: int) -> np.ndarray:
    """A map at some scale, shrunk to one value for each 4 x 4 unit if it has more."""
    for _ in range(scale, 2):
        values = halve(values[None])[0]
    return values


def _expected_slopes(term: tuple[int, int], variance: np.ndarray) -> np.ndarray:
    """A first guess, before any error is known. Its constants are fitted to photographs of ordinary quality."""
    (mean_weight, norm_weight), added, lost = TERMS[term]
    denominator = 2 * variance + np.float32(STABILISER)
    slopes = mean_weight / denominator + 1.3 * norm_weight / (denominator + 3 * STABILISER)
    return _at_most_units(slopes + 400 * sum(added) + 30 * sum(lost), term[1])


def _measure(
    original: _Moments, decoded: _Moments, weights: tuple[tuple[float, float], ...], share: float
) -> tuple[float, np.ndarray]:
    """The loss at one plane and scale, and its slope with respect to the error's local variance."""
    error_variance = np.maximum(
        _blur(np.square(decoded.values - original.values)) - (decoded.mean - original.mean) ** 2, 0
    )
    denominator = original.variance + decoded.variance + np.float32(STABILISER)
    loss, slopes = _pool(error_variance / denominator, *weights[0], share)
    slopes /= denominator
    sharpening = np.abs(decoded.values - decoded.mean) - np.abs(original.values - original.mean)
    for sign, pair in zip((1, -1), weights[1:], strict=True):
        if any(pair):
            fault = np.maximum(sign * sharpening, 0)
            value, fault_slopes = _pool(fault, *pair, share)
            # These faults grow as the square root of the variance.
            slopes += _blur(fault_slopes * fault) / (
                2 * error_variance + (0.1 * error_variance.mean() + np.float32(1e-9))
            )
            loss += value
    return loss, slopes


def _pool(fault: np.ndarray, mean_weight: float, norm_weight: float, share: float) -> tuple[float, np.ndarray]:
    """The weighted mean and 4-norm over a `share` of a map, and their slope at each pixel, times the share's pixels."""
    cubes = fault * fault * fault
    norm = (float((cubes * fault).mean()) / share) ** 0.25 + 1e-6
    return mean_weight * float(fault.mean()) / share + norm_weight * norm, mean_weight + cubes * (norm_weight / norm**3)


def _blur(plane: np.ndarray) -> np.ndarray:
    blurred = np.empty_like(plane)
    _blur_rows(plane, np.empty(plane.shape[1] + 2 * _RADIUS, np.float32), blurred)
    return blurred


@kernel(fast=True)
def _blur_rows(plane: np.ndarray, line: np.ndarray, out: np.ndarray) -> None:
    (height, width), inner = plane.shape, line[_RADIUS:]
    for row in range(height):
        for k in range(len(_WINDOW)):
            source, tap = plane[mirror(row + k - _RADIUS, height)], _WINDOW[k]
            for x in range(width):
                inner[x] = inner[x] + tap * source[x] if k else tap * source[x]
        for k in range(1, _RADIUS + 1):
            line[_RADIUS - k], inner[width - 1 + k] = inner[mirror(-k, width)], inner[mirror(width - 1 + k, width)]
        for x in range(width):
            total = np.float32(0)
            for k in range(2 * _RADIUS + 1):
                total += _WINDOW[k] * line[x + k]
            out[row, x] = total
