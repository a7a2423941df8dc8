"""What the format leaves to a viewer: drafts of files that are cut short, quadratics alone, and measurements."""

import numpy as np
import pytest
import skimage.data

import sspx
from sspx.apps.compression import compress, decompress, read_model
from tests.compression.conformance.check import HERE

RAMP = np.linspace(0, 1, 40 * 50).reshape(40, 50)


def drafts(node, name, n=12):
    """For more and more of a file: where its draft is drawn, and how far that is from the whole image."""
    data = (HERE / f"{name}.sspx").read_bytes()
    whole = np.atleast_3d(decompress(data)).astype(float)
    for length in np.linspace(0, len(data), n).astype(int):
        draft, is_drawn = node("decode", data[:length], partial=True), np.zeros(whole.shape[:2], bool)
        assert draft.refusal in (None, "cut")
        for box in [] if draft.refusal else draft.drawn:
            is_drawn[box["top"] :, box["left"] :][: box["height"], : box["width"]] = True
        if is_drawn.any():
            yield is_drawn.mean(), np.abs(np.atleast_3d(draft.array) - whole)[is_drawn].mean()


@pytest.mark.parametrize("name", ["version-2/lossless", "version-2/tiles-lossless", "version-1/lossless"])
def test_an_exact_file_is_drawn_row_by_row(node, name):
    shares, errors = zip(*drafts(node, name), strict=True)
    assert list(shares) == sorted(shares)
    assert len(set(shares)) > 5
    assert (shares[-1], max(errors)) == (1, 0)


@pytest.mark.parametrize("name", ["version-2/looks", "version-2/soft-alpha", "version-2/tiles", "version-1/photo"])
def test_a_lossy_file_comes_closer_as_it_arrives(node, name):
    shares, errors = zip(*drafts(node, name), strict=True)
    assert list(shares) == sorted(shares)
    assert len(set(errors)) > 3
    assert (shares[-1], errors[-1]) == pytest.approx((1, 0), abs=0.002)


def test_the_quadratics_alone_are_the_models_picture(node):
    image = skimage.data.astronaut()[::4, ::4]
    data = compress(image, labels=sspx.segment(image, 30), tune="psnr")
    alone = node("decode", data, quadraticsOnly=True).array
    assert np.median(np.abs(alone - read_model(data).render().astype(float))) < 2
    assert sspx.metrics.psnr(image, alone) < sspx.metrics.psnr(image, decompress(data)) - 3


@pytest.mark.parametrize(
    "image",
    [(RAMP * 3000 - 400).astype(np.int16), RAMP * 900 + 100, RAMP * 1e-4, (RAMP * 4000).astype(np.uint16)],
    ids=["heights", "floats", "small floats", "twelve bits"],
)
def test_measurements_go_from_black_to_white_despite_an_outlier_and_no_data_is_clear(node, image):
    image = image.copy()
    image[20, :2] = 7, 30_000
    picture = node("picture", compress(image, max_error=0, no_data=7)).array
    assert picture[20, 0, 3] == 0
    assert np.abs(picture[21:, :, 0] - 255 * RAMP[21:]).max() < 3
    assert picture[0, 0].tolist() == [0, 0, 0, 255]


@pytest.mark.parametrize("image", [(RAMP * 20).astype(np.uint8), RAMP / 2, (RAMP * 30_000).astype(np.uint16)])
def test_a_dark_picture_stays_dark(node, image):
    assert node("picture", compress(image, max_error=0)).range is None
