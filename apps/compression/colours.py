"""Coding the quadratics of the regions.

Regions come in raster order. The five coefficients that tilt and bend a region are coded first; its mean is then
predicted so that it meets its earlier neighbours halfway along their borders.
"""

import numpy as np

from sspx import kernel
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.entropy import ONE, Stream, predict, use_network
from sspx.apps.compression.quadratics import N_TERMS, Shapes, evaluate
from sspx.apps.compression.regions import Seams
from sspx.apps.compression.symbols import NUMBER_OUTPUTS, cheapest_level, code_number, loudness, signed_loudness

_OWN_FEATURES, _LUMA_FEATURES, _NEIGHBOUR_FEATURES = 20, 26, 32
_SAMPLED_CRACKS = 16  # at most this many of a region's cracks stand for its earlier borders
_ROUNDING_PRICE = 0.13  # squared steps of error that one bit is worth; higher gives more zeros


def code_colours(
    stream: Stream,
    seams: Seams,
    shapes: Shapes,
    bases: np.ndarray,
    steps: np.ndarray,
    style: tuple[int, int, int],
    n_colours: int,
    values: np.ndarray | None,
) -> np.ndarray:
    """Quantise and write `values` (n, C, 6), the orthonormal coefficients, or read them. Returns the polynomials.

    `steps` holds each region's quantiser step. A reader passes None for `values`.
    """
    use_network(stream, "colours")
    stream.state["features"][:4] = *style, ONE * (n_colours > 1)
    polynomials = np.zeros((len(bases), n_colours, N_TERMS))
    levels = np.zeros(polynomials.shape, np.int64)
    area = shapes.moments[:, 0, 0].astype(np.int64)
    trends = np.zeros((3, 3), np.int64)
    _code_regions(stream, seams, shapes.box, area, bases, steps, values, levels, trends, polynomials)
    return polynomials


@kernel
def _code_regions(
    stream: Stream,
    seams: Seams,
    box: np.ndarray,
    area: np.ndarray,
    bases: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray | None,
    levels: np.ndarray,
    trends: np.ndarray,
    polynomials: np.ndarray,
) -> None:
    features = stream.state.features
    for region in range(len(area)):
        first, end = seams.starts[region], seams.starts[region + 1]
        cracks = seams.cracks[first : end : 1 + (end - first) // _SAMPLED_CRACKS]
        features[4], features[5] = loudness(area[region]) // 2, loudness(end - first) // 2
        features[6] = loudness(box[region, 2] - box[region, 0]) // 2
        features[7] = loudness(box[region, 4] - box[region, 3]) // 2
        for channel in range(levels.shape[1]):
            _look_around(features, cracks, channel, area, levels)
            for turn in range(N_TERMS):
                term = (turn + 1) % N_TERMS
                step, offset, level = steps[region], 0.0, as_int(0)
                if term == 0:
                    offset = _meeting_level(polynomials, box, cracks, region, channel)
                    polynomials[region, channel, 0] += offset
                for k in range(N_TERMS):
                    features[8 + k] = ONE * (k == term)
                    features[_OWN_FEATURES + k] = loudness(levels[region, channel, k])
                    features[_LUMA_FEATURES + k] = loudness(levels[region, 0, k]) if channel else 0
                for other in range(2):
                    agreement = np.sign(trends[channel, other]) * levels[region, other, term] if other < channel else 0
                    features[14 + other] = ONE * (channel == other + 1)
                    features[16 + other] = signed_loudness(agreement)
                features[18] = loudness(trends[channel, 2] >> 4) // 2
                features[19] = loudness(levels[region, 1, term]) if channel == 2 else 0
                predict(stream.state)
                outputs = NUMBER_OUTPUTS * (2 * min(channel, 1) + min(term, 1))
                if values is not None:
                    value = values[region, channel, term] - offset / bases[region, 0, 0]
                    level = cheapest_level(stream, outputs, value / step, np.float64(_ROUNDING_PRICE))
                levels[region, channel, term] = level = code_number(stream, outputs, level)
                for other in range(channel):
                    trends[channel, other] += np.sign(level) * np.sign(levels[region, other, term])
                trends[channel, 2] += 8 * min(abs(level), 1000) - (trends[channel, 2] >> 5)
                for k in range(term + 1):
                    polynomials[region, channel, k] += level * step * bases[region, term, k]


@kernel
def _look_around(features: np.ndarray, cracks: np.ndarray, channel: int, area: np.ndarray, levels: np.ndarray) -> None:
    """The mean size of the earlier neighbours' levels and areas, weighted by the length of border."""
    for k in range(N_TERMS + 1):
        total = 0
        for i in range(len(cracks)):
            total += loudness(levels[cracks[i, 0], channel, k]) if k < N_TERMS else loudness(area[cracks[i, 0]]) // 2
        features[_NEIGHBOUR_FEATURES + k] = total // max(len(cracks), 1)


@kernel
def _meeting_level(polynomials: np.ndarray, box: np.ndarray, cracks: np.ndarray, region: int, channel: int) -> float:
    """What must be added to a region for the mean jump across its earlier borders to be zero."""
    total = 0.0
    for i in range(len(cracks)):
        other, row, col = cracks[i, 0], cracks[i, 1] / 2, cracks[i, 2] / 2
        total += evaluate(polynomials, other, channel, row - box[other, 0], col - box[other, 1])
        total -= evaluate(polynomials, region, channel, row - box[region, 0], col - box[region, 1])
    return total / max(len(cracks), 1)
