"""How closely two decoders must agree."""

import numpy as np

from sspx.apps.compression.container import unpack
from sspx.apps.compression.format.header import Method


def assert_same_pixels(file, first, second):
    """Exactly, but for the colours of a lossy file, of which a few may be rounded the other way."""
    header = unpack(file)[0]
    assert first.shape == second.shape == header.shape
    difference = np.atleast_3d(np.abs(first.astype(int) - second))
    n_inexact = header.n_planes if header.method < Method.SAMPLES else 0
    assert not difference[..., n_inexact:].any()
    assert difference.max() <= 1
    assert difference.sum() <= 1 + 0.002 * difference.size
