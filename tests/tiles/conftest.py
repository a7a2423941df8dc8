import pytest

import sspx


@pytest.fixture
def tiled(tmp_path):
    def run(image, n_segments=200, tile_size=64, method="flic", **options):
        options |= {"tile_size": tile_size, "method": method, "overwrite": True}
        return sspx.segment_tiled(image, n_segments, tmp_path / "labels.zarr", **options)[:]

    return run
