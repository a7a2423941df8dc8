"""Clear and opaque pixels, soft alpha, and what alpha hides."""

import numpy as np
import pytest

from sspx.apps.compression import compress, decompress, describe
from tests.compression.pictures import PHOTO, SOFT_ALPHA

COLOURS = PHOTO[:90, :110]
RIM = ((SOFT_ALPHA.clip(112, 144) - 112) / 32 * 255).astype(np.uint8)


@pytest.mark.parametrize(
    "options", [{"max_bytes": 170}, {"max_bytes": 400}, {"psnr": 28}, {}, {"max_error": 40}], ids=str
)
@pytest.mark.parametrize(
    ("alpha", "scale"), [(SOFT_ALPHA, np.uint8(1)), (RIM, np.uint8(1)), (SOFT_ALPHA, np.uint16(16))]
)
def test_clear_and_opaque_pixels_stay_so(options, alpha, scale):
    decoded = decompress(compress(np.dstack([COLOURS, alpha]) * scale, effort=0, **options))[..., 3]
    assert (decoded[alpha == 0] == 0).all()
    assert (decoded[alpha == 255] == 255 * scale).all()


@pytest.mark.parametrize("options", [{}, {"quality": 40}, {"max_bytes": 500}, {"max_bytes": 10**6}], ids=str)
def test_hidden_colours_leave_no_trace(options):
    erased = np.where(SOFT_ALPHA[..., None] > 0, COLOURS, 255 - COLOURS)
    file, other = (compress(np.dstack([colours, SOFT_ALPHA]), effort=0, **options) for colours in (COLOURS, erased))
    assert file == other
    assert not decompress(file)[SOFT_ALPHA == 0].any()
    assert describe(file).max_error is None


def test_hidden_colours_are_kept_where_every_sample_counts():
    image = np.dstack([COLOURS, SOFT_ALPHA])
    assert np.array_equal(decompress(compress(image, max_error=0)), image)
    for options in ({"psnr": 35}, {"alpha": False}):
        assert np.abs(decompress(compress(image, **options)) - image.astype(int))[SOFT_ALPHA == 0].mean() < 6


def test_soft_alpha_does_not_band():
    alpha = decompress(compress(np.dstack([COLOURS, SOFT_ALPHA]), max_bytes=600))[..., 3]
    assert len(np.unique(alpha)) > 150
    assert np.abs(alpha - SOFT_ALPHA.astype(int)).mean() < 4


def test_faint_noise_in_a_matte_costs_little():
    noisy = np.clip(SOFT_ALPHA + np.random.default_rng(0).normal(0, 1, SOFT_ALPHA.shape), 0, 255).round()
    clean, speckled = (compress(np.dstack([COLOURS, alpha]).astype(np.uint8)) for alpha in (SOFT_ALPHA, noisy))
    assert len(speckled) < 1.2 * len(clean)


def test_opaque_alpha_costs_next_to_nothing():
    opaque = np.dstack([COLOURS, np.full_like(SOFT_ALPHA, 255)])
    assert len(compress(opaque, quality=30)) <= len(compress(COLOURS, quality=30)) + 3
