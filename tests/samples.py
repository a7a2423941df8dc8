"""Pictures and strategies that the engine's tests share."""

import numpy as np
from hypothesis import strategies as st
from skimage import data

METHODS = ["geodesic", "flic", "geodesic-paper", "flic-paper"]
CROP = data.astronaut()[30:126, 150:278]
rngs = st.integers(0, 999).map(np.random.default_rng)
