"""How closely two decoders must agree."""

import numpy as np

from sspx.apps.compression import describe


def assert_same_pixels(file, first, second):
    """Exactly, but for the colours of a lossy file, of which a few may be rounded the other way."""
    about = describe(file, layers=False)
    assert first.shape == second.shape == about.shape
    difference = np.atleast_3d(np.abs(first.astype(int) - second))
    n_inexact = difference.shape[2] - about.has_alpha if about.max_error is None else 0
    assert not difference[..., n_inexact:].any()
    assert difference.max() <= 1
    assert difference.sum() <= 1 + 0.002 * difference.size
