"""From file to file: coding a raster's stored samples together with what they mean."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

import sspx
from sspx.apps import compression
from sspx.apps.compression.decoding import DEFAULT_MAX_PIXELS, decode_samples, header_of
from sspx.apps.compression.format.container.sections import pack_meaning, unpack_meaning
from sspx.files import Cicp, Meaning

if TYPE_CHECKING:
    from sspx.files import Raster

_LOSSY_OPTIONS = ("max_bytes", "psnr", "quality", "tune", "saliency")
# The part of `max_bytes` that a colour description may take. With fewer bytes, the coding errs by more than clipping
# the colours to sRGB does.
_COLOUR_SHARE = 1 / 8
_SECTION_BYTES = 4  # beside its name and its data


def compress_raster(raster: "Raster", *, keep_exif: bool = False, **options: Any) -> bytes:
    """Compress a file's samples with their meaning, as ``sspx compress`` does.

    With `max_error`, the stored samples are coded, and all their meaning is kept. Palette images, and those of under
    8 bits, are then lossless, as they are with no target. The other targets code `raster.direct()`, and keep its
    colour space, no-data value and place on the map. A small `max_bytes` turns the colours into sRGB.

    Parameters
    ----------
    raster
        From `sspx.files.read_raster`.
    keep_exif
        Whether to keep its EXIF, which may hold a place and a time.
    **options
        Those of `compress`. `alpha`, `depth` and `no_data` override what the raster says.

    Examples
    --------
    >>> four_bits = sspx.files.Raster(np.uint8([[[0], [1], [15]]]), Meaning(peak=15))
    >>> data = compress_raster(four_bits)
    >>> decompress_raster(data).samples.ravel().tolist(), compression.decompress(data).tolist()
    ([0, 1, 15], [[0, 17, 255]])
    """
    if not isinstance(raster, sspx.files.Raster):
        raise sspx.ArgumentError("raster", f"must come from sspx.files.read_raster, got {type(raster).__name__}")
    options = {name: value for name, value in options.items() if value is not None}
    if keep_exif and (exif := sspx.files.without_orientation(raster.meaning.exif)):
        options["metadata"] = {"exif": exif, **options.get("metadata", {})}
    raster = _as_declared(raster, options)
    meaning, is_lossy = raster.meaning, not options.keys().isdisjoint(_LOSSY_OPTIONS)
    is_indexed = meaning.palette is not None or (meaning.peak or 255) < 255
    if "max_error" in options and meaning.model == "converted":
        raise sspx.ArgumentError(
            "max_error", "cannot be kept, as CIELAB and YCbCr samples are read as RGB; use `psnr` or `quality`"
        )
    if "max_error" in options:
        is_bound = isinstance(options["max_error"], numbers.Real) and float(options["max_error"]) > 0
        return _code(_as_stored(raster), options | ({"max_error": 0} if is_indexed and is_bound else {}))
    exactly = {name: value for name, value in options.items() if name not in _LOSSY_OPTIONS} | {"max_error": 0}
    if is_indexed and not is_lossy:
        return _code(_as_stored(raster), exactly)

    data = _code(_as_shown(raster, options.get("max_bytes")), options)
    could_be_exact = is_indexed or compression.describe(data, layers=False).max_error == 0
    if could_be_exact and meaning.missing_from(read_meaning(data)) and not _hides_colours(raster):
        exact = _code(_as_stored(raster), exactly)
        if len(exact) <= options.get("max_bytes", len(data) if is_lossy else math.inf):
            return exact
    return data


def decompress_raster(
    data: bytes,
    *,
    box: Sequence[int] | None = None,
    partial: bool = False,
    max_pixels: int | None = DEFAULT_MAX_PIXELS,
    workers: int = 1,
) -> "Raster":
    """Decode a file's stored samples with their meaning, for `sspx.files.write_raster`.

    The arguments are those of `decompress`. A window gets its own place on the map. The metadata `icc_profile` counts
    as the colour profile, and an orientation in the metadata `exif` is applied, after `box`.

    Examples
    --------
    >>> raster = decompress_raster(compression.compress(np.int16([[5, -9]]), no_data=-9))
    >>> raster.meaning.no_data, raster.valid().tolist()
    (-9, [[True, False]])
    """
    header, samples = decode_samples(data, box, partial, max_pixels, workers)
    samples, meaning = np.atleast_3d(samples), unpack_meaning(header)
    if box is not None and meaning.georeference:
        corner = _stored_corner(header.shape, box, meaning.orientation)
        meaning = replace(meaning, georeference=meaning.georeference.cropped(*corner))
    upright = sspx.files.turn_upright(samples, sspx.files.orientation_of(meaning.exif))
    return sspx.files.Raster(upright, with_exif_orientation(meaning))


def with_exif_orientation(meaning: Meaning) -> Meaning:
    """The meaning of samples that have been turned as the user's EXIF says."""
    orientation = sspx.files.orientation_of(meaning.exif)
    return meaning if orientation == 1 else replace(meaning, orientation=orientation)


def read_meaning(data: bytes, *, partial: bool = False) -> Meaning:
    """What a file says about its samples. No pixels are decoded. With `partial`, the file may be cut short.

    Examples
    --------
    >>> read_meaning(compression.compress(np.zeros((2, 2), np.uint16), depth=12)).peak
    4095
    """
    return unpack_meaning(header_of(data, partial))


def _as_declared(raster: "Raster", options: Mapping[str, Any]) -> "Raster":
    """The raster under the caller's options. An array's last band is alpha where `compress` would take it so."""
    samples, meaning = raster.samples, raster.meaning
    if meaning.alpha == "assumed":
        meaning = replace(meaning, alpha="straight" if samples.dtype in (np.uint8, np.uint16) else None)
    if "alpha" in options:
        meaning = replace(meaning, alpha=(meaning.alpha or "straight") if options["alpha"] else None)
    if "depth" in options:
        meaning = replace(meaning, peak=None)
    if "no_data" in options:
        meaning = replace(meaning, no_data=options["no_data"])
    return replace(raster, meaning=meaning)


def _as_stored(raster: "Raster") -> "Raster":
    """A JPEG stores no rows of samples to come back to, so it stays upright."""
    meaning = raster.meaning
    return (
        replace(raster, meaning=replace(meaning, orientation=1))
        if meaning.lossy and not meaning.georeference
        else raster
    )


def _as_shown(raster: "Raster", max_bytes: Any) -> "Raster":
    """Intensities for a lossy file, with the fullest description of their colour that is needed and affordable."""
    direct = raster.direct()
    meaning = replace(
        direct.meaning,
        png_colour=direct.meaning.png_colour if direct.meaning.has_own_gamma else {},
        orientation=direct.meaning.orientation if direct.meaning.georeference else 1,
    )
    direct, code_points = replace(direct, meaning=meaning), direct.code_points()
    briefly = replace(meaning, profile=None, cicp=None if code_points == Cicp() else code_points)
    allowed = _COLOUR_SHARE * max_bytes if isinstance(max_bytes, int | np.integer) else math.inf
    for choice in [briefly] if code_points == Cicp() else [meaning, briefly] if code_points else [meaning]:
        colour = pack_meaning(Meaning(profile=choice.profile, cicp=choice.cicp, png_colour=choice.png_colour))
        if sum(_SECTION_BYTES + len(name) + len(data) for name, data in colour.items()) <= allowed:
            return replace(direct, meaning=choice)
    return replace(direct, meaning=replace(meaning, png_colour={})).in_srgb()


def _hides_colours(raster: "Raster") -> bool:
    """Whether something may have been erased beneath clear pixels, which only an exact file would bring back."""
    direct = raster.direct()
    if not direct.meaning.alpha:
        return False
    hidden = direct.samples[direct.samples[..., -1] == 0]
    return bool((hidden != hidden[:1]).any())


def _code(raster: "Raster", options: Mapping[str, Any]) -> bytes:
    from sspx.apps.compression.encoding import WithSections

    samples, meaning = raster.samples, raster.meaning
    declared: dict[str, Any] = {
        "alpha": bool(meaning.alpha),
        "depth": meaning.peak.bit_length() if meaning.peak and samples.dtype.kind == "u" else None,
        "no_data": _no_data_sample(raster),
    }
    if meaning.no_data is None:  # the caller's value was of samples that have since been converted
        options = {name: value for name, value in options.items() if name != "no_data"}
    image = WithSections(samples[..., 0] if samples.shape[2] == 1 else samples, pack_meaning(meaning))
    return compression.compress(image, **(declared | dict(options)))


def _no_data_sample(raster: "Raster") -> float | None:
    """The no-data value as the samples hold it. Files round float32's largest number, and name values out of range."""
    samples, value = raster.samples, raster.meaning.no_data
    if not isinstance(value, int | float) or samples.dtype.kind == "b":
        return None
    if samples.dtype.kind != "f":
        limits = np.iinfo(samples.dtype)
        return int(value) if limits.min <= value <= limits.max and value % 1 == 0 else None
    largest = float(np.finfo(samples.dtype).max)
    if not math.isclose(abs(value), largest, rel_tol=1e-4):
        return value if abs(value) < largest or not math.isfinite(value) else None
    marked = samples[np.isfinite(samples) & (np.abs(samples) > largest * (1 - 1e-4))]
    return float(marked[0]) if marked.size else math.copysign(largest, value)


def _stored_corner(shape: tuple[int, ...], box: Sequence[int], orientation: int) -> tuple[int, int]:
    """A window's first row and column among the rows as the source stored them, to which its place refers."""
    stored = sspx.files.turn_back(np.broadcast_to(0, shape[:2]), orientation).shape
    top, left, bottom, right = box
    grids: Any = np.indices(stored, sparse=True)
    rows, cols = (
        sspx.files.turn_upright(np.broadcast_to(grid, stored), orientation)[[top, bottom - 1], [left, right - 1]]
        for grid in grids
    )
    return int(rows.min()), int(cols.min())
