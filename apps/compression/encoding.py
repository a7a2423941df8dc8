"""`compress`: checking its arguments, and handing them to the encoder."""

import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import ArgumentError
from sspx.apps.compression.encoder.regions.labels import connected_regions, pack_label_table
from sspx.apps.compression.encoder.strategy import PRESETS
from sspx.apps.compression.encoder.targets import Encoder
from sspx.apps.compression.format.header import Header, size_problem
from sspx.apps.compression.format.regions.label_table import LABEL_TABLE_KEY

DEFAULT_EFFORT, MAX_EFFORT = 2, len(PRESETS) - 1
DEFAULT_QUALITY = 75


def compress(
    image: ArrayLike,
    *,
    max_bytes: int | None = None,
    psnr: float | None = None,
    quality: float | None = None,
    max_error: int | None = None,
    saliency: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    effort: int = DEFAULT_EFFORT,
    metadata: Mapping[str, bytes] | None = None,
    progress: Callable[[float], object] | None = None,
) -> bytes:
    """Compress an image into the bytes of an .sspx file.

    Give at most one of `max_bytes`, `psnr`, `quality` and `max_error`. With none, `quality` is 75.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array of uint8 or uint16
        Grey, grey and alpha, RGB or RGBA. Fully clear and fully opaque pixels stay so.
    max_bytes
        The file, with its metadata, is never larger.
    psnr
        The decoded image is never worse. In decibels, over all channels, against the bits that the image uses.
    quality
        From 0 to 100, much as for JPEG.
    max_error
        No sample changes by more than this. 0 is lossless.
    saliency : 2-D array of any size and scale, optional
        Where it is high, errors count up to eight times as much.
    labels : (H, W) integer array, optional
        A partition to code exactly, instead of searching for one. `read_model` gives it back.
    effort
        From 0, the fastest, to 4, the smallest files.
    metadata
        Named bytes to keep in the file, such as ``{"exif": ...}``.
    progress
        Called now and then with the fraction of the work that is done.

    Raises
    ------
    sspx.ArgumentError
        If an argument is wrong, or if `max_bytes` is below the smallest possible file, whose size it then gives.

    Examples
    --------
    >>> from skimage import data
    >>> len(compress(data.astronaut()[::4, ::4], max_bytes=500)) <= 500
    True
    """
    pixels, header = _checked_image(image)
    _check_options(max_bytes, psnr, quality, max_error, effort, saliency)
    header = replace(header, metadata=_checked_metadata(metadata))
    report = progress or (lambda fraction: None)
    regions = weights = None
    if labels is not None:
        regions, header = _with_labels(labels, header)
    if saliency is not None and (stretched := sspx.as_map(saliency, pixels.shape[:2], "saliency")).any():
        weights = stretched
    encoder = Encoder(pixels, header, regions, weights, PRESETS[effort], report)
    if max_error is not None:
        data = encoder.for_max_error(max_error)
    elif max_bytes is not None:
        data = encoder.for_max_bytes(max_bytes)
    elif psnr is not None:
        data = encoder.for_psnr(psnr)
    else:
        data = encoder.for_quality(DEFAULT_QUALITY if quality is None else quality)
    report(1.0)
    return data


def _checked_image(image: ArrayLike) -> tuple[np.ndarray, Header]:
    pixels = sspx.as_image(image)
    if problem := size_problem(*pixels.shape[:2]):
        raise ArgumentError("image", f"{problem}; code it in tiles")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise ArgumentError(
            "image", f"must be uint8 or uint16, got {pixels.dtype}; convert it, say with skimage.util.img_as_ubyte"
        )
    if pixels.shape[2] > 4:
        raise ArgumentError("image", f"must have 1 to 4 channels, got {pixels.shape[2]}; compress its bands separately")
    shape = pixels.shape[:2] if pixels.shape[2] == 1 and np.ndim(image) == 2 else pixels.shape
    return pixels, Header(shape, 0 if pixels.dtype == np.uint8 else max(int(pixels.max()).bit_length(), 8))


def _check_options(
    max_bytes: object, psnr: object, quality: object, max_error: object, effort: object, saliency: object
) -> None:
    rules = {
        "max_bytes": (max_bytes, numbers.Integral, 1, math.inf, "a whole number from 1 up"),
        "psnr": (psnr, numbers.Real, 0, math.inf, "a number of decibels from 0 up"),
        "quality": (quality, numbers.Real, 0, 100, "a number from 0 to 100"),
        "max_error": (max_error, numbers.Integral, 0, math.inf, "a whole number from 0 up"),
    }
    given = {name: rule for name, rule in rules.items() if rule[0] is not None}
    if len(given) > 1:
        first, second, *_ = given
        raise ArgumentError(first, f"cannot be used with `{second}`; give only one of them")
    given["effort"] = (effort, numbers.Integral, 0, MAX_EFFORT, f"a whole number from 0 to {MAX_EFFORT}")
    for name, (value, kind, least, most, expected) in given.items():
        if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:  # type: ignore[operator]
            raise ArgumentError(name, f"must be {expected}, got {value!r}")
    if max_error is not None and saliency is not None:
        raise ArgumentError(
            "saliency", "cannot be used with `max_error`, which bounds every pixel alike; leave one out"
        )


def _checked_metadata(metadata: Mapping[str, bytes] | None) -> dict[str, bytes]:
    if metadata is not None and not isinstance(metadata, Mapping):
        raise ArgumentError("metadata", f"must be a dict from names to bytes, got {type(metadata).__name__}")
    for name, value in (metadata or {}).items():
        if not isinstance(name, str) or name.startswith(".") or not isinstance(value, bytes | bytearray):
            raise ArgumentError(
                "metadata",
                f"must map names, not starting with a dot, to bytes; got {name!r}: {type(value).__name__}. "
                "Text needs .encode()",
            )
    return {name: bytes(value) for name, value in (metadata or {}).items()}


def _with_labels(labels: ArrayLike, header: Header) -> tuple[np.ndarray, Header]:
    """The connected regions of the user's partition, and a header with the label of each."""
    sspx.as_labels(labels, header.shape[:2])
    regions = connected_regions(np.asarray(labels))
    table = np.empty(regions.max() + 1, np.int64)
    table[regions] = labels
    if np.array_equal(table, np.arange(len(table))):
        return regions, header
    return regions, replace(header, metadata=header.metadata | {LABEL_TABLE_KEY: pack_label_table(table)})
