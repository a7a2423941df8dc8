import pytest
from annotating import Tab
from shapes import LEFT, RIGHT, picture

import sspx


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("a.png", "b.png"):
        sspx.write_image(tmp_path / "photos" / name, picture(LEFT, RIGHT))
    return tmp_path / "photos"


@pytest.fixture
def tab(photos):
    return Tab.of(photos)
