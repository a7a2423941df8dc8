import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from shapes import MODELS, disc, laid
from skimage import data

from sspx.apps import closure, saliency
from sspx.apps.closure.outline.extrapolation import extrapolate, interpolate
from sspx.apps.closure.outline.keying import find_key
from sspx.apps.closure.outline.matting import matte


def wheel():
    rows, cols = np.indices((700, 1000)) - np.array([350, 500])[:, None, None]
    radius, angle = np.hypot(rows, cols), np.arctan2(rows, cols)
    spokes = abs(np.sin(6 * angle)) * radius / 6 < 1.5
    return (radius < 300) & (radius > 6) & ((radius > 280) | (radius < 40) | spokes)


def lettering():
    canvas = Image.new("L", (500, 260))
    ImageDraw.Draw(canvas).text((250, 130), "Biji!", 255, ImageFont.load_default(150), "mm")
    return ndimage.median_filter(np.asarray(canvas) > 127, 3)


def frame():
    return np.pad(np.pad(np.zeros((140, 200), bool), 45, constant_values=True), 50)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("shape", "front", "back"),
    [(wheel, (60, 60, 70), 255), (lettering, (250, 220, 40), 20), (frame, (190, 140, 40), 245)],
)
def test_a_part_on_a_plain_backdrop_is_as_exact_as_a_threshold(model, shape, front, back):
    image = laid(shape(), front, back)
    threshold = abs(image.astype(int) - back).max(-1) > np.abs(np.subtract(front, back)).max() / 2
    mask = closure.extract(image, model=model, n_figures=1)[0].mask
    assert (mask != threshold).sum() < 0.01 * threshold.sum()
    assert [ndimage.label(side)[1] for side in (mask, ~mask)] == [ndimage.label(s)[1] for s in (threshold, ~threshold)]


@pytest.mark.parametrize("model", MODELS)
def test_a_thin_stroke_on_nothing_is_whole(model):
    rows, cols = np.indices((200, 300))
    opacity = np.uint8(255 * (1.3 - abs(rows - 100 - 50 * np.sin(cols / 40)) / 2).clip(0, 1) * (abs(cols - 150) < 130))
    mask = closure.extract(np.dstack([np.zeros((200, 300, 3), np.uint8), opacity]), model=model, n_figures=1)[0].mask
    assert mask[opacity > 150].mean() > 0.97 and not mask[opacity == 0].any()


def test_a_pale_label_and_a_soft_highlight_are_not_holes():
    body, label = disc(300, 110) > 0.5, np.zeros((300, 300), bool)
    label[170:200, 120:180] = True
    highlight = np.clip(1.3 * np.exp(-((np.indices((300, 300)) - 115) ** 2).sum(0) / 900), 0, 1)[..., None]
    image = laid(body, laid(label, 247, [180, 30, 30] + highlight * [75, 225, 225]), 255)
    key = find_key(saliency.analyse(image, model="light"))
    assert (key.objects != body).sum() < 100


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("lighting", [0, 60], ids=["plain", "uneven"])
def test_a_large_image_gets_a_full_size_outline_within_a_pixel(model, lighting):
    image = 40 + 120 * disc(1200, 350.3) + np.random.default_rng(0).normal(0, 3, (1200, 1200))
    figure = closure.extract(image + np.linspace(0, lighting, 1200), model=model, n_figures=1)[0]
    (ring,) = figure.contours
    assert abs(np.hypot(*(ring - 600).T) - 350.3).max() < (1 if lighting else 0.6)
    assert ((figure.alpha > 0) & (figure.alpha < 255)).sum() > 1500  # the edge is smooth


@pytest.mark.parametrize("scale", [1, 2])
def test_hair_gets_a_matte(scale):
    """Straight spines round a ball, which is not how the training hair is drawn."""
    rng, side = np.random.default_rng(0), 300 * scale
    canvas = Image.new("L", (3 * side, 3 * side))
    for angle, length in zip(rng.uniform(0, 7, 500), rng.uniform(0.9, 1.03, 500), strict=True):
        tip = side * (1.5 + length * np.array([np.cos(angle), np.sin(angle)]))
        ImageDraw.Draw(canvas).line([1.5 * side, 1.5 * side, *tip], 255, 2)
    truth = np.maximum(np.asarray(canvas.reduce(3)) / 255, disc(side, 0.28 * side))
    back = np.linspace([150, 190, 230], [220, 220, 200], side)
    image = np.rint(back + truth[..., None] * ([70, 45, 30] - back)).astype(np.uint8)
    mask = disc(300, 0.295 * 300) > 0.5
    error, hard_error = (
        np.abs(alpha - truth).sum()
        for alpha in (matte(mask, saliency.as_picture(image)) / 255, saliency.sample(mask, truth.shape))
    )
    assert error < hard_error / 2


def test_the_grain_of_a_table_is_not_taken_for_hair():
    figure = closure.extract(data.coffee(), n_figures=1)[0]
    assert (figure.alpha[~ndimage.binary_dilation(figure.mask, iterations=6)] > 25).sum() < 20


def test_interpolation_matches_scipy():
    rng = np.random.default_rng(0)
    cells, points = rng.random((5, 7, 2), np.float32), (rng.integers(0, 17, 50), rng.integers(0, 15, 50))
    places = [(each + 0.5) / side - 0.5 for each, side in zip(points, (3, 2), strict=True)]
    expected = [ndimage.map_coordinates(plane, places, order=1, mode="nearest") for plane in np.moveaxis(cells, 2, 0)]
    np.testing.assert_allclose(interpolate(cells, points, (3, 2)).T, expected, atol=1e-6)


def test_extrapolation_continues_the_nearest_known_colours_and_reads_no_others():
    image, known = np.random.default_rng(0).integers(0, 256, (64, 200, 1), np.uint8), np.zeros((64, 200), bool)
    image[:30, :100], image[:30, 100:], known[:30] = 40, 200, True
    colour, variance = extrapolate(image, known, ([33, 33, 33], [10, 99, 190]))
    np.testing.assert_allclose(colour.ravel(), [40, 120, 200], atol=12)
    assert variance[1] == pytest.approx(80**2, rel=0.05) and max(variance[0], variance[2]) < variance[1] / 10
