"""A finished file with its distortion, and the target by which such files are ranked."""

import math
from typing import NamedTuple

import numpy as np


class Encoding(NamedTuple):
    """A finished file. The fields with defaults are for lossy files."""

    data: bytes
    distortion: float
    rd_cost: float = np.nan  # weighted distortion + rd_lambda * bits
    rd_lambda: float = np.nan
    base_lambda: float = np.nan  # the lambda for which the region layer and the block partitions were chosen
    residual_fraction: float = 0.0  # of the bytes


class RateTarget(NamedTuple):
    """At most `limit` bytes with the least distortion, or at most `limit` distortion in the fewest bytes."""

    is_size: bool
    limit: float

    def overshoot(self, encoding: Encoding) -> float:
        """The logarithm of how far past the limit a file is. Not positive if the file meets the target."""
        return math.log(max(len(encoding.data) if self.is_size else encoding.distortion, 1e-30) / self.limit)

    def rank(self, encoding: Encoding) -> tuple[float, float]:
        """Lower is better."""
        return max(self.overshoot(encoding), 0), encoding.distortion if self.is_size else len(encoding.data)
