"""`approximate` beside least squares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sspx.apps.compression import approximate

LABELS = arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=14), elements=st.integers(0, 2))


@given(LABELS, st.integers(0, 99))
def test_approximate_is_least_squares(labels, seed):
    image = np.random.default_rng(seed).uniform(0, 100, (*labels.shape, 2))
    expected = image.copy()
    for label in (0, 1):
        y, x = np.nonzero(labels - 1 == label)
        terms = np.stack([y**0, y, x, y * y, x * y, x * x], 1).astype(float)
        expected[y, x] = terms @ np.linalg.lstsq(terms, image[y, x], rcond=1e-9)[0]
    assert np.abs(approximate(image, labels - 1) - expected).max() < 1.5  # the ridge shows in regions of a few pixels


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.float32])
def test_approximate_keeps_exact_quadratics_and_their_dtype(dtype):
    rows, cols = np.mgrid[:12, :900]
    image = np.where(cols < 890, rows**2, 200 - rows * (cols - 890)).astype(dtype)
    result = approximate(image, 70 * (cols >= 890))
    assert result.dtype == dtype
    assert np.abs(result.astype(float) - image).max() < 0.01
