"""`compress`: checking its arguments, and handing them to the encoder."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import ArgumentError
from sspx.apps.compression.decoding import check_count
from sspx.apps.compression.encoder.container import targets
from sspx.apps.compression.encoder.container.source import Source
from sspx.apps.compression.format.container.file_header import DTYPES, FileHeader, size_problem

DEFAULT_EFFORT, MAX_EFFORT = 2, 4
DEFAULT_QUALITY = 75


@dataclass(frozen=True)
class WithSections:
    """An image from a file, which has declared its axes, and the format's own sections on what its samples mean."""

    samples: np.ndarray
    sections: dict[str, bytes]


def compress(
    image: ArrayLike | WithSections,
    *,
    max_bytes: int | None = None,
    psnr: float | None = None,
    quality: float | None = None,
    max_error: float | None = None,
    tune: Literal["looks", "psnr"] | None = None,
    saliency: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    no_data: float | None = None,
    alpha: bool | None = None,
    depth: int | None = None,
    effort: int = DEFAULT_EFFORT,
    workers: int = 1,
    metadata: Mapping[str, bytes] | None = None,
    progress: Callable[[float], object] | None = None,
) -> bytes:
    """Compress an image into the bytes of an .sspx file.

    Give at most one of `max_bytes`, `psnr`, `quality` and `max_error`. With none, palette images and class maps are
    lossless, and for other images `quality` is 75. The lossless file is returned whenever it is smaller, or fits.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
        Of any integer, boolean or float type up to 64 bits. NaN, infinities and -0.0 come back exactly.
    max_bytes
        The file, with its metadata, is never larger.
    psnr
        The decoded image is never worse. In decibels, over all bands, against the bits that integers use (8 at least)
        or the range that floats use.
    quality
        From 0 to 100, much as for JPEG. Beyond 8 bits, it is relative to the range that the image uses.
    max_error
        No sample changes by more than this, in the image's own units. 0 is lossless.
    tune
        Whether `quality` and `max_bytes` aim at how the image "looks", the default for colour and 8-bit grey, or at
        its "psnr", the default for measurements.
    saliency : 2-D array of any size and scale, optional
        Where it is high, errors count up to eight times as much.
    labels : (H, W) integer array, optional
        A partition to code exactly, instead of searching for one. `read_model` gives it back.
    no_data
        Samples of this value come back exactly, and no other turns into it. In an image of one band and more than
        8 bits, 0 is protected so unless another value is given; NaN protects no number.
    alpha
        Whether the last band is alpha. By default it is in uint8 and uint16 images of two or four bands. Fully clear
        and fully opaque pixels stay so. Under `quality` and `max_bytes`, what lies beneath clear pixels becomes 0.
    depth
        The nominal bits of unsigned integers, such as 12 in uint16. By default, all that the type has.
    effort
        From 0, the fastest, to 4, the smallest files.
    workers
        Threads, among which a large image's tiles are shared. The file does not depend on it.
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
    if isinstance(image, WithSections):
        pixels, sections, image = sspx.as_image(image.samples, -1), image.sections, image.samples
    else:
        pixels, sections = sspx.as_image(image), {}
    shape = pixels.shape[:2] if pixels.shape[2] == 1 and np.ndim(image) == 2 else pixels.shape
    _check_options(max_bytes, psnr, quality, max_error, effort, saliency)
    check_count("workers", workers)
    header = _checked_header(pixels, shape, no_data, alpha, depth)
    header = replace(header, sections=sections | _checked_metadata(metadata), has_labels=labels is not None)
    tune_used = _checked_tune(tune, header, psnr, max_error)
    if psnr is None and max_error is None:
        pixels, header = _without_hidden_colours(pixels, header)
    if labels is not None:
        sspx.as_labels(labels, shape[:2])
        labels = np.asarray(labels)
    weights = None
    if saliency is not None and (stretched := sspx.as_map(saliency, shape[:2], "saliency")).any():
        weights = stretched
    report = _rising(progress)
    source = Source(pixels, header, labels, weights, tune_used, effort, workers, report)
    report(0.0)
    if max_error is not None:
        data = targets.for_max_error(source, np.asarray(max_error).item())
    elif max_bytes is not None:
        data = targets.for_max_bytes(source, min(int(max_bytes), 1 << 48))
    elif psnr is not None:
        data = targets.for_psnr(source, float(psnr))
    elif quality is not None or tune is not None or saliency is not None:
        data = targets.for_quality(source, DEFAULT_QUALITY if quality is None else quality)
    elif getattr(image, "mode", None) in ("P", "PA") or source.is_class_map():
        data = targets.for_max_error(source, 0)
    else:
        data = targets.for_quality(source, DEFAULT_QUALITY)
    report(1.0)
    return data


def _check_options(
    max_bytes: object, psnr: object, quality: object, max_error: object, effort: object, saliency: object
) -> None:
    rules = {
        "max_bytes": (max_bytes, numbers.Integral, 1, math.inf, "a whole number from 1 up"),
        "psnr": (psnr, numbers.Real, 0, math.inf, "a number of decibels from 0 up"),
        "quality": (quality, numbers.Real, 0, 100, "a number from 0 to 100"),
        "max_error": (max_error, numbers.Real, 0, math.inf, "a number from 0 up"),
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


def _checked_header(
    pixels: np.ndarray, shape: tuple[int, ...], no_data: float | None, alpha: bool | None, depth: int | None
) -> FileHeader:
    """What the samples are, and what they mean."""
    dtype, n_bands = pixels.dtype, pixels.shape[2]
    if problem := size_problem(shape):
        raise ArgumentError("image", f"{problem}; code it in pieces")
    if dtype not in DTYPES:
        raise ArgumentError("image", f"must have 64 bits to a sample at most, got {dtype}; convert it to float64")
    if alpha not in (None, False, True) or (alpha and n_bands == 1):
        raise ArgumentError("alpha", f"must be True or False, and True needs two bands; got {alpha!r} for {shape}")
    if depth is not None:
        check_count("depth", depth)
        if dtype.kind != "u" or not int(pixels.max()).bit_length() <= depth <= 8 * dtype.itemsize:
            problem = f"must hold the samples and fit their unsigned type; got {depth} for {dtype} up to {pixels.max()}"
            raise ArgumentError("depth", problem)
    return FileHeader(
        shape,
        dtype,
        depth=int(depth or 8 * dtype.itemsize) if dtype.kind == "u" else 0,
        has_alpha=n_bands in (2, 4) and dtype in (np.uint8, np.uint16) if alpha is None else bool(alpha),
        no_data=None if no_data is None else _checked_no_data(no_data, dtype),
        protects_zero=no_data is None and n_bands == 1 and (depth or 8 * dtype.itemsize) > 8,
    )


def _checked_no_data(no_data: float, dtype: np.dtype) -> np.generic | None:
    """The value as the type holds it. No integer is NaN, so for integers that is none."""
    if isinstance(no_data, int | float | np.integer | np.floating):
        if dtype.kind == "f":
            with np.errstate(over="ignore"):
                if math.isinf(value := dtype.type(no_data)) == math.isinf(no_data):
                    return value
        elif math.isnan(no_data):
            return None
        elif dtype.kind != "b" and np.iinfo(dtype).min <= no_data <= np.iinfo(dtype).max and no_data % 1 == 0:
            return dtype.type(no_data)
    raise ArgumentError("no_data", f"must be a number that {dtype} can hold, got {no_data!r}")


def _checked_tune(tune: str | None, header: FileHeader, psnr: float | None, max_error: float | None) -> str:
    if tune not in (None, "looks", "psnr"):
        raise ArgumentError("tune", f"must be 'looks' or 'psnr', got {tune!r}")
    if (tune and max_error is not None) or (tune == "looks" and psnr is not None):
        target = "max_error" if psnr is None else "psnr"
        raise ArgumentError("tune", f"cannot be {tune!r} with `{target}`, which sets the aim itself; leave one out")
    n_colours = header.n_bands - header.has_alpha
    is_picture = (n_colours == 3 and header.dtype.kind != "i") or (n_colours == 1 and header.dtype == np.uint8)
    return tune or ("looks" if is_picture and psnr is None and header.no_data is None else "psnr")


def _without_hidden_colours(pixels: np.ndarray, header: FileHeader) -> tuple[np.ndarray, FileHeader]:
    """What lies beneath clear pixels may be something that was erased, so no coder gets to see it."""
    if not header.has_alpha or pixels[..., -1].all():
        return pixels, header
    is_clear = pixels[..., -1] == 0
    shown = pixels.copy()
    np.copyto(shown[..., :-1], pixels.dtype.type(0), where=is_clear[..., None])
    return shown, replace(header, hides_clear=True)


def _rising(progress: Callable[[float], object] | None) -> Callable[[float], None]:
    """Report only what goes further, since one file may be tried after another."""
    furthest = -1.0

    def report(fraction: float) -> None:
        nonlocal furthest
        if progress and fraction > furthest:
            progress(furthest := fraction)

    return report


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
