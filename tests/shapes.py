"""Pictures with known figures, which the tests of closure and saliency share."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage import data
from skimage.measure import points_in_poly

from sspx.apps import closure

MODELS = ["dinov2", "light"]
ROWS, COLS = np.indices((100, 150))
LEFT, RIGHT = (np.hypot(ROWS - 50, COLS - col) < radius for col, radius in ((40, 24), (112, 20)))
MIDDLE = np.hypot(ROWS - 50, COLS - 75)
masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9), fill=st.nothing()).filter(np.any)


def picture(*shapes):
    """Coloured shapes on blue. The background is unevenly lit, so it is the models that find them, and no threshold."""
    rows = np.linspace(-35, 35, len(shapes[0]))[:, None, None]
    image = np.random.default_rng(0).normal((70, 120, 170), 4, (*shapes[0].shape, 3)) + rows
    for shape, colour in zip(shapes, [(210, 60, 50), (220, 210, 60)], strict=False):
        image[shape] += colour - image[shape].mean(0)
    return image.clip(0, 255).astype(np.uint8)


def laid(mask, front, back, blur=0.7):
    cover = ndimage.gaussian_filter(mask.astype(float), blur)[..., None]
    return np.rint(cover * front + (1 - cover) * back).astype(np.uint8)


def horse_on_grass():
    """A horse of two colours, one of them near the grass's own, and its mask."""
    truth = np.pad(~data.horse()[::2, ::2], 25)
    grass = data.grass()[: truth.shape[0], : truth.shape[1], None] * [0.4, 0.7, 0.3] + 20
    coat = np.where(np.arange(truth.shape[1])[:, None] > 150, [235, 230, 220], [120, 80, 40])
    return laid(truth, coat, grass), truth


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def disc(size, radius):
    return np.clip(radius + 0.5 - np.hypot(*(np.indices((size, size)) - size / 2)), 0, 1)


def figure_of(alpha):
    return closure.Figure.from_alpha(np.uint8(255 * alpha))


def rasterise(rings, shape):
    pixels = np.argwhere(np.ones(shape))
    return sum(points_in_poly(pixels, ring).astype(int) for ring in rings).reshape(shape) % 2 == 1
