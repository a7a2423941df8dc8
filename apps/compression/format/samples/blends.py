"""Predicting a channel of an antialiased pixel, which is a blend of the colours around it.

Blends of two colours lie on a line. The pixel's earlier channels say where on that line it is, and so give the next.
"""

from sspx import kernel
from sspx.apps.compression.format.samples.predictor import HERE, N_NEAR, Predictor, sample_at
from sspx.apps.compression.format.storage import as_int

MAX_BLENDED = (1 << 14) - 1  # the highest peak for which the sums stay under 2**53
_GREY_WEIGHT = 16  # where the neighbours say little, all the channels change alike


@kernel
def blend_prediction(predictor: Predictor, at: int, channel: int) -> int:
    """Start from the neighbour that is most alike in the two channels before, and fit a slope through the others."""
    first, second = at - min(channel, 2), at - 1  # the same one twice, for channel 1
    here_first, here_second = sample_at(predictor, HERE, first), sample_at(predictor, HERE, second)
    least = anchor_first = anchor_second = anchor = as_int(-1)
    for k in range(N_NEAR):
        near_first, near_second = sample_at(predictor, k, first), sample_at(predictor, k, second)
        distance = (abs(here_first - near_first) + abs(here_second - near_second) + 3) * (2 + k)
        if k == 0 or distance < least:
            least, anchor_first, anchor_second = distance, near_first, near_second
            anchor = sample_at(predictor, k, at)
    move_first, move_second = here_first - anchor_first, here_second - anchor_second
    numerator, denominator = _GREY_WEIGHT * (move_first + move_second), as_int(2 * _GREY_WEIGHT)
    for k in range(N_NEAR):
        to_first = sample_at(predictor, k, first) - anchor_first
        to_second = sample_at(predictor, k, second) - anchor_second
        along = to_first * move_first + to_second * move_second
        weight = (4 if along > 0 else 1) * (3 if k < 2 else 1)  # interpolation is safer than extrapolation
        numerator += weight * along * (sample_at(predictor, k, at) - anchor)
        denominator += weight * (to_first * to_first + to_second * to_second)
    return min(max(anchor + (2 * numerator + denominator) // (2 * denominator), 0), predictor.state.peak)
