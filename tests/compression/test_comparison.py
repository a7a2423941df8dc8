"""The figure beside other codecs."""

import pytest

from sspx.apps.compression import compare
from tests.compression.pictures import PHOTO


@pytest.mark.parametrize(("tune", "measure"), [("looks", "SSIM"), ("psnr", "PSNR (dB)")])
def test_compare_draws_five_curves_and_six_crops(tune, measure):
    curves, *crops = compare(PHOTO[:24, :32], max_bytes=500, tune=tune, effort=0).axes
    assert [line.get_label() for line in curves.lines] == ["sspx", "AVIF", "JPEG XL", "WebP", "JPEG"]
    assert (len(crops), curves.get_ylabel()) == (6, measure)
