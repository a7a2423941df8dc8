import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sspx.tiles.grid import lay_grid


@given(st.integers(1, 400), st.integers(1, 400), st.integers(32, 150))
def test_cores_cover_the_image_once_and_windows_of_a_phase_never_meet(height, width, tile_size):
    grid = lay_grid((height, width), 2, tile_size)
    cores = np.zeros((height, width), int)
    for phase in grid.phases():
        windows = np.zeros_like(cores)
        for tile in phase:
            cores[grid.core(tile)] += 1
            windows[grid.window(tile)] += 1
        assert windows.max() == 1
    assert (cores == 1).all()
