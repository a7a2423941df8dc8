"""Small pictures that the codec's tests share."""

import numpy as np
from PIL import Image
from skimage import data

PHOTO = np.asarray(Image.fromarray(data.astronaut()).reduce(4))[:, 4:119]
ROWS, COLS = np.mgrid[:90, :110]
DEPTH = np.where((ROWS - 40) ** 2 + (COLS - 50) ** 2 < 900, 200 - 0.02 * (COLS - 50) ** 2, 30 + ROWS / 2).astype(
    np.uint8
)
SOFT_ALPHA = (np.clip(1.6 - np.hypot(ROWS - 45, COLS - 50) / 28, 0, 1) * 255).astype(np.uint8)
