"""TIFF of any type, depth and colour model, with a place on the map, a no-data value and EXIF."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from sspx.files.exif import tiff_exif, turn_back, without_orientation
from sspx.files.meaning import Meaning

_ORIENTATION_TAG, _GDAL_TAG, _NO_DATA_TAG = 274, 42112, 42113
_CLASSIC_BYTES = 2**32 - 2**25  # beyond this, a file needs BigTIFF's offsets
_ENTRY_BYTES, _HEAD_BYTES = 12, 8
TILE_SIDE = 512


def can_store(samples: np.ndarray, meaning: Meaning) -> bool:
    """Whether (H, W, C) samples can be written as they are. TIFF's palettes have no transparency."""
    if (palette := meaning.palette) is not None:
        return samples.shape[2] == 1 and samples.dtype in (np.uint8, np.uint16) and palette.shape[1] == 3
    return meaning.peak is None or _packed_depth(samples, meaning) is not None


def write(path: Path, samples: np.ndarray, meaning: Meaning) -> None:
    """Write a file of one page."""
    import tifffile

    is_big = samples.nbytes > _CLASSIC_BYTES
    if is_big and meaning.exif:
        raise ValueError("EXIF cannot be written into a TIFF of over 4 GB")
    with tifffile.TiffWriter(path, bigtiff=is_big, byteorder="<") as tiff:
        write_page(tiff, samples, meaning)
    if exif := without_orientation(meaning.exif):
        with path.open("rb+") as file:
            _append_exif(file, exif)


def _extra_tags(meaning: Meaning) -> list[tuple[int, str, int, Any, bool]]:
    """The `extratags` with which tifffile declares a georeference, a no-data value and an orientation."""
    tags = meaning.georeference.tiff_tags() if meaning.georeference else []
    if meaning.no_data is not None:
        tags.append((_NO_DATA_TAG, "s", 0, str(meaning.no_data).removesuffix(".0"), False))
    if meaning.orientation != 1:
        tags.append((_ORIENTATION_TAG, "H", 1, meaning.orientation, False))
    return tags


def write_page(tiff: Any, samples: np.ndarray, meaning: Meaning) -> None:
    """Append (H, W, C) samples to a tifffile writer, with their rows as they were stored."""
    tags, bands, depth = _extra_tags(meaning), samples.shape[2], _packed_depth(samples, meaning)
    if meaning.gdal_metadata:
        tags.append((_GDAL_TAG, "s", 0, meaning.gdal_metadata.encode(), False))
    samples = turn_back(samples, meaning.orientation)
    if depth == 1 and bands == 1:
        samples, depth = samples.astype(bool), None
    photometric, colours = _photometric(bands, meaning)
    alpha = ["assocalpha" if meaning.alpha == "premultiplied" else "unassalpha"] * bool(meaning.alpha)
    tiff.write(
        samples[..., 0] if bands == 1 else samples,
        photometric=photometric,
        planarconfig="contig" if bands > 1 else None,
        extrasamples=["unspecified"] * (bands - colours - len(alpha)) + alpha or None,
        bitspersample=depth,
        colormap=None if meaning.palette is None else _colour_map(meaning.palette, 256**samples.itemsize),
        compression=None if depth else "zlib",  # tifffile cannot compress packed samples
        metadata=None,
        iccprofile=meaning.profile,
        extratags=tags,
        maxworkers=1,
    )


def encode_tiles(rows: np.ndarray) -> list[bytes]:
    """One row of tiles for `write_tiles`, from at most `TILE_SIDE` rows of one band as they are to be stored."""
    import imagecodecs

    padded = np.pad(rows, [(0, -size % TILE_SIDE) for size in rows.shape], "edge")
    tiles = np.split(padded, padded.shape[1] // TILE_SIDE, axis=1)
    return [bytes(imagecodecs.deflate_encode(tile.tobytes())) for tile in tiles]


def write_tiles(path: Path, tiles: Iterator[bytes], shape: tuple[int, int], dtype: np.dtype, meaning: Meaning) -> None:
    """Write one band of any size from its encoded tiles, which come in the stored order. `shape` is the upright one."""
    import tifffile

    tifffile.imwrite(
        path,
        tiles,
        shape=turn_back(np.broadcast_to(0, shape), meaning.orientation).shape,
        dtype=dtype,
        bigtiff=math.prod(shape) * dtype.itemsize > _CLASSIC_BYTES,
        tile=(TILE_SIDE, TILE_SIDE),
        photometric="minisblack",
        compression="zlib",
        metadata=None,
        extratags=_extra_tags(meaning),
    )


def _packed_depth(samples: np.ndarray, meaning: Meaning) -> int | None:
    """The bits of samples that do not fill their type, if TIFF can state their peak."""
    if not meaning.peak or meaning.peak & meaning.peak + 1 or meaning.palette is not None:
        return None
    return meaning.peak.bit_length() if samples.dtype == np.min_scalar_type(meaning.peak) != np.uint64 else None


def _photometric(bands: int, meaning: Meaning) -> tuple[str, int]:
    """The colour model, and how many of the bands it takes."""
    if meaning.palette is not None:
        return "palette", 1
    if meaning.model == "CMYK":
        return "separated", 4
    if meaning.model == "white-is-zero":
        return "miniswhite", 1
    has_rgb_profile = bands > 4 and (meaning.profile or b"")[16:19] == b"RGB"
    return ("rgb", 3) if has_rgb_profile or bands == 4 or (bands == 3 and not meaning.alpha) else ("minisblack", 1)


def _colour_map(palette: np.ndarray, length: int) -> np.ndarray:
    colours = np.zeros((3, length), np.uint16)
    colours[:, : len(palette)] = palette[:length].T * np.uint16(257 if palette.dtype == np.uint8 else 1)
    return colours


def _append_exif(file: BinaryIO, block: bytes) -> None:
    """tifffile writes no nested directories, so Pillow's follow the page, and a new first directory lists both."""
    source = Image.Exif()
    source.load(block)
    exif = tiff_exif(source)
    exif.endian = "<"
    file.seek(4)
    entries = _entries(file, int.from_bytes(file.read(4), "little"))
    start = _append(file, b"")
    _append(file, exif.tobytes(start).removeprefix(b"Exif\0\0")[_HEAD_BYTES:])
    entries |= _entries(file, start)
    directory = struct.pack("<H", len(entries)) + b"".join(entries[tag] for tag in sorted(entries)) + bytes(4)
    start = _append(file, directory)
    file.seek(4)
    file.write(struct.pack("<I", start))


def _append(file: BinaryIO, data: bytes) -> int:
    """Write at the next even offset, and return that."""
    end = file.seek(0, 2)
    file.write(bytes(end % 2) + data)
    return end + end % 2


def _entries(file: BinaryIO, offset: int) -> dict[int, bytes]:
    file.seek(offset)
    entries = [file.read(_ENTRY_BYTES) for _ in range(int.from_bytes(file.read(2), "little"))]
    return {int.from_bytes(entry[:2], "little"): entry for entry in entries}
