"""One unquantised quadratic per superpixel and channel: section 6.1 of Wang et al."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.compression.format.regions.fitting import correlate, project
from sspx.apps.compression.format.regions.polynomials import measure_geometry, orthonormal_bases, render


def approximate(image: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """Replace each superpixel by the quadratic that fits it best, channel by channel. Nothing is quantised.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array of any real dtype
    labels : (H, W) integer array
        Pixels with a negative label keep their value.

    Returns
    -------
    ndarray
        Of the image's shape and dtype. Integers are rounded, and clipped to their dtype's range.

    Examples
    --------
    >>> bowl = np.array([[0, 1, 4, 9, 16]], np.uint8)
    >>> approximate(bowl, np.zeros((1, 5), int))
    array([[ 0,  1,  4,  9, 16]], dtype=uint8)
    """
    pixels = sspx.as_image(image)
    regions, used = sspx.as_labels(labels, pixels.shape[:2])
    outside = regions < 0
    regions = np.where(outside, np.int32(len(used)), regions)
    geometry = measure_geometry(regions, len(used) + 1)
    bases = orthonormal_bases(geometry.moments)
    result = np.empty_like(pixels)
    for channel in range(pixels.shape[2]):
        plane = np.where(outside, 0, pixels[..., channel])
        low, span = float(plane.min()), float(plane.max()) - float(plane.min())
        if not np.isfinite(span):
            raise sspx.ArgumentError("image", "holds NaN or infinity; give those pixels a negative label")
        unit = ((plane.astype(np.float64) - low) / (span or 1)).astype(np.float32)[None]
        polynomials = project(bases, correlate(unit, regions, geometry.boxes)) @ bases
        fitted = render(polynomials, regions, geometry.boxes)[0].astype(np.float64) * span + low
        if pixels.dtype.kind in "iu":
            limits = np.iinfo(pixels.dtype)
            fitted = np.rint(fitted).clip(limits.min, np.nextafter(limits.max + 1.0, 0))
        result[..., channel] = fitted > 0.5 if pixels.dtype.kind == "b" else fitted
    result[outside] = pixels[outside]
    return result[..., 0] if pixels.shape[2] == 1 and np.ndim(image) == 2 else result
