"""The figure beside other codecs."""

from sspx.apps.compression import compare
from tests.compression.pictures import PHOTO


def test_compare_draws_four_curves_and_five_crops():
    curves, *crops = compare(PHOTO[:48, :64], max_bytes=500, effort=0).axes
    assert [line.get_label() for line in curves.lines] == ["sspx", "AVIF", "WebP", "JPEG"]
    assert len(crops) == 5
