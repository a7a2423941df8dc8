"""Label images that are hard to outline, and what must hold for their polygons."""

import numpy as np
import shapely
from hypothesis import strategies as st
from scipy import ndimage


@st.composite
def label_images(draw, most=24):
    """From noise, which is all pinches and junctions, to blobs with holes. The lowest level may be masked."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    field = ndimage.gaussian_filter(rng.random(rng.integers(1, most + 1, 2)), draw(st.sampled_from([0, 0.6, 1, 2])))
    levels = np.digitize(field, np.quantile(field, np.linspace(0, 1, draw(st.integers(2, 5)) + 1)[1:-1]))
    if draw(st.booleans()):
        levels[:, levels.shape[1] // 2 :] *= 2
    return 3 * levels - draw(st.integers(0, 1))


def assert_coverage(geometries):
    """Each is valid, none overlaps another, and neighbours have the same vertices along their border."""
    assert set(shapely.is_valid_reason(geometries)) <= {"Valid Geometry"}
    assert shapely.coverage_is_valid(geometries)
