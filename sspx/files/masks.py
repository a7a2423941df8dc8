"""The mask that a no-data value stands for."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sspx.inputs.gate import ChannelAxis, as_masked_image


def data_mask(
    image: ArrayLike, no_data: float, *, mask: ArrayLike | None = None, channel_axis: ChannelAxis = "last"
) -> np.ndarray:
    """A `mask` for `segment`: False where every band equals `no_data`, any band is not finite, or `mask` is False.

    Examples
    --------
    >>> data_mask([[[0, 0], [0, 5], [np.nan, 5]]], 0).tolist()
    [[False, True, False]]
    """
    pixels, given = as_masked_image(image, mask, channel_axis)
    present, usable = np.zeros(pixels.shape[:2], bool), np.ones(pixels.shape[:2], bool)
    for band in np.moveaxis(pixels, 2, 0):
        present |= band != no_data
        usable &= np.isfinite(band)
    return present & usable if given is None else present & usable & given
