"""How closely two decoders must agree on a file of version 1."""

import numpy as np


def assert_same_pixels(first, second, n_inexact_bands):
    """Exactly, but for the colours of a lossy file, of which a few may be rounded the other way."""
    assert first.shape == second.shape
    difference = np.atleast_3d(np.abs(first.astype(int) - second))
    assert not difference[..., n_inexact_bands:].any()
    assert difference.max() <= 1
    assert difference.sum() <= 1 + 0.002 * difference.size
