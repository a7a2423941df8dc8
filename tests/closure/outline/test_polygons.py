import numpy as np
from hypothesis import given
from scipy import ndimage
from shapes import disc, figure_of, masks, rasterise

from sspx.polygons.polygon import signed_area


@given(masks)
def test_polygons_are_the_pieces_of_the_mask_with_the_stated_winding(mask):
    figure = figure_of(mask)
    pieces, count = ndimage.label(mask)
    assert len(figure.polygons) == count
    for outline, holes in figure.polygons:
        filled = rasterise([outline, *holes], mask.shape)
        np.testing.assert_array_equal(filled, pieces == pieces[filled][0])
        assert signed_area(outline) > 0 and all(signed_area(hole) < 0 for hole in holes)
    assert all((ring[0] == ring[-1]).all() for ring in figure.contours)


def test_an_outline_runs_anticlockwise_on_the_screen():
    ring = figure_of(disc(20, 6)).contours[0][:-1]
    lowest = ring[:, 0].argmax()
    assert ring[(lowest + 1) % len(ring), 1] > ring[lowest, 1]
