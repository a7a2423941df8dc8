"""From an image to the bytes of an .sspx file."""

import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.compression.bounded import encode_bounded
from sspx.apps.compression.container import Header, check_size
from sspx.apps.compression.decoder import decompress
from sspx.apps.compression.lossy import Trial, squared_error
from sspx.apps.compression.names import NAMES_KEY, pack_names
from sspx.apps.compression.planning import EFFORTS, encode_lossy, is_flat
from sspx.apps.compression.prices import HIGHEST_PRICE, Target
from sspx.apps.compression.regions import connected_regions

DEFAULT_EFFORT, MAX_EFFORT = 2, len(EFFORTS) - 1
DEFAULT_QUALITY = 75
_QUALITIES, _OCTAVES_OF_PRICE = (0, 75, 90, 100), (13.3, 5.5, 3.4, 0.5)  # about 25, 37, 41 and 48 dB on photographs
_ALMOST_EXACT = 0.02  # a mean squared error below which no lossy file is worth trying
_SAFETY = 0.999  # room for a decoder that rounds a few pixels the other way
_DENSE_BITS = 0.8  # per sample; a lossy file beyond this may be larger than an exact one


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
    ValueError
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

    def lossy(aim: Target | float) -> Trial:
        return encode_lossy(pixels, header, aim, regions, weights, EFFORTS[effort], report)

    def bounded(bound: int) -> Trial:
        return encode_bounded(pixels, header, bound, regions, report if max_error is not None else None)

    def may_be_beaten(trial: Trial) -> bool:
        return 8 * len(trial.data) > _DENSE_BITS * pixels.size or is_flat(pixels, header)

    if max_error is not None:
        best = bounded(min(max_error, header.peak))
    elif max_bytes is not None:
        target = Target(True, max_bytes)
        best = lossy(target)
        if len(best.data) > max_bytes:
            best = min(best, lossy(HIGHEST_PRICE), key=target.rank)
        if may_be_beaten(best):
            best = min(best, bounded(0), key=target.rank)
        if len(best.data) > max_bytes:
            raise ValueError(
                f"max_bytes={max_bytes} is too small: the smallest file for this image has {len(best.data)} bytes"
                + _ballast(header, regions)
            )
    elif psnr is not None:
        target = Target(False, max(pixels.size * 255**2 * 10 ** (-psnr / 10) * (1 - 1e-9), 1e-29))
        allowed = target.limit / pixels.size * (header.peak / 255) ** 2  # mean squared error, in the image's units
        best = lossy(Target(False, target.limit * _SAFETY)) if allowed > _ALMOST_EXACT else bounded(0)
        decoded = decompress(best.data).reshape(pixels.shape)
        best = best._replace(error=squared_error(decoded, pixels) * (255 / header.peak) ** 2)
        if target.overshoot(best) > 0 or (best.error and may_be_beaten(best)):
            bound = int(math.sqrt(3 * allowed + 0.25) - 0.5)  # errors spread evenly within it have this mean square
            best = min(best, *map(bounded, {0, min(bound, header.peak)}), key=target.rank)
    else:
        best = lossy(
            2 ** float(np.interp(DEFAULT_QUALITY if quality is None else quality, _QUALITIES, _OCTAVES_OF_PRICE))
        )
        if may_be_beaten(best):
            best = min(bounded(0), best, key=lambda trial: len(trial.data))
    report(1.0)
    return best.data


def _checked_image(image: ArrayLike) -> tuple[np.ndarray, Header]:
    pixels = sspx.as_image(image)
    check_size(*pixels.shape[:2])
    if pixels.dtype not in (np.uint8, np.uint16):
        raise ValueError(
            f"image must be uint8 or uint16, got {pixels.dtype}; convert it, say with skimage.util.img_as_ubyte"
        )
    if pixels.shape[2] > 4:
        raise ValueError(f"image must have 1 to 4 channels, got {pixels.shape[2]}; compress its bands separately")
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
        raise ValueError(f"give only one of max_bytes, psnr, quality and max_error, got {' and '.join(given)}")
    given["effort"] = (effort, numbers.Integral, 0, MAX_EFFORT, f"a whole number from 0 to {MAX_EFFORT}")
    for name, (value, kind, least, most, wanted) in given.items():
        if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:  # type: ignore[operator]
            raise ValueError(f"{name} must be {wanted}, got {value!r}")
    if max_error is not None and saliency is not None:
        raise ValueError("saliency cannot be used with max_error, which bounds every pixel alike; leave one out")


def _checked_metadata(metadata: Mapping[str, bytes] | None) -> dict[str, bytes]:
    if metadata is not None and not isinstance(metadata, Mapping):
        raise ValueError(f"metadata must be a dict from names to bytes, got {type(metadata).__name__}")
    for name, value in (metadata or {}).items():
        if not isinstance(name, str) or name.startswith(".") or not isinstance(value, bytes | bytearray):
            raise ValueError(
                f"metadata must map names, not starting with a dot, to bytes; got {name!r}: {type(value).__name__}. "
                "Text needs .encode()"
            )
    return {name: bytes(value) for name, value in (metadata or {}).items()}


def _with_labels(labels: ArrayLike, header: Header) -> tuple[np.ndarray, Header]:
    """The connected regions of the user's partition, and a header that names them."""
    sspx.as_labels(labels, header.shape[:2])
    regions = connected_regions(np.asarray(labels))
    names = np.empty(regions.max() + 1, np.int64)
    names[regions] = labels
    if np.array_equal(names, np.arange(len(names))):
        return regions, header
    return regions, replace(header, metadata=header.metadata | {NAMES_KEY: pack_names(names)})


def _ballast(header: Header, regions: np.ndarray | None) -> str:
    """What makes the smallest file larger than a header."""
    parts = {
        "labels": regions is not None,
        "metadata": bool(header.metadata.keys() - {NAMES_KEY}),
        "clear and opaque pixels": header.has_alpha,
    }
    return f", as it keeps the {' and the '.join(name for name in parts if parts[name])}" if any(parts.values()) else ""
