import io

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def seen():
    """The RGB pixels that the screen shows of an element."""
    return lambda element: np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB")).astype(int)
