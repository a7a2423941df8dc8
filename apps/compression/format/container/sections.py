"""The sections that say what a file's samples mean. docs/format/sections.md specifies them."""

import re
import zlib
from typing import Any

import numpy as np

from sspx.apps.compression.format.container.fields import Fields, counted, malformed, newer, number, varint
from sspx.apps.compression.format.container.file_header import FileHeader
from sspx.files import Cicp, Georeference, Meaning

_MAX_INFLATED_BYTES = 1 << 24
_MODELS = ("direct", "white-is-zero", "CMYK")
_PNG_CHUNK_BYTES = {".gAMA": 4, ".cHRM": 32, ".sRGB": 1}
_HAS_ALPHA, _IS_DEEP, _IS_DATA = 1, 2, 4  # a palette's flags
_CURVE = re.compile(rb"curv\0\0\0\0(....)", re.DOTALL)  # an ICC tone curve, up to the length of its table
_LEAST_TABLE = 16  # a shorter one gains nothing from differences


def pack_meaning(meaning: Meaning) -> dict[str, bytes]:
    """The sections for all that the header cannot say. Plain grey, sRGB and bands need none."""
    sections = {}
    is_premultiplied, peak = meaning.alpha == "premultiplied", meaning.peak or 0
    if meaning.model in _MODELS[1:] or is_premultiplied or 0 < peak < 255 or peak & peak + 1:
        model = _MODELS.index(meaning.model) if meaning.model in _MODELS else 0
        sections[".model"] = bytes([model, is_premultiplied]) + varint(peak)
    if meaning.palette is not None:
        sections[".palette"] = _pack_palette(meaning.palette, meaning.indices_are_data)
    if meaning.profile:
        sections[".icc"] = _pack_profile(meaning.profile)
    elif meaning.cicp:
        sections[".cicp"] = b"".join(map(varint, meaning.cicp))
    sections |= {f".{kind.decode()}": data for kind, data in meaning.png_colour.items()}
    if meaning.orientation != 1:
        sections[".orientation"] = bytes([meaning.orientation])
    if meaning.georeference:
        sections[".place"] = b"".join(map(_pack_geotiff_tag, meaning.georeference))
    if text := meaning.gdal_metadata.encode():
        sections[".gdal"] = _size(text, "GDAL metadata") + _deflate(text)
    return sections


def unpack_meaning(header: FileHeader) -> Meaning:
    """What the header and the sections say, the user's `exif` and `icc_profile` included."""
    sections, no_data = header.sections, header.no_data
    said: dict[str, Any] = {
        "peak": 2**header.depth - 1 if 0 < header.depth < 8 * header.dtype.itemsize else None,
        "alpha": "straight" if header.has_alpha else None,
        "no_data": None if no_data is None else float(str(no_data)) if header.dtype.kind == "f" else int(no_data),
        "profile": None if ".cicp" in sections else sections.get("icc_profile"),
        "exif": sections.get("exif", b""),
        "png_colour": {name[1:].encode(): sections[name] for name in _PNG_CHUNK_BYTES if name in sections},
    }
    for name, data in sections.items():
        try:
            _require(len(data) == _PNG_CHUNK_BYTES.get(name, len(data)))
            said |= _READERS[name](Fields(data), header) if name in _READERS else {}
        except (EOFError, zlib.error, _RuleError):
            raise malformed(f"{name} section") from None
    return Meaning(**said)


def changes_the_picture(header: FileHeader) -> bool:
    """Whether the sections say that the samples need converting before they are shown as grey or sRGB."""
    return not header.sections.keys().isdisjoint((".model", ".palette", ".icc", ".cicp"))


class _RuleError(Exception):
    """A section breaks a rule of the format."""


def _require(holds: object) -> None:
    if not holds:
        raise _RuleError


def _read_model(fields: Fields, header: FileHeader) -> dict[str, Any]:
    model, is_premultiplied, peak = fields.byte(), fields.byte(), fields.varint()
    if model >= len(_MODELS):
        raise newer("a colour model")
    _require(not model or ".palette" not in header.sections)
    _require(is_premultiplied <= header.has_alpha and peak < 2**header.depth)
    _require(_MODELS[model] != "CMYK" or header.n_bands - header.has_alpha >= 4)
    said: dict[str, Any] = {"model": _MODELS[model]}
    return said | ({"peak": peak} if peak else {}) | ({"alpha": "premultiplied"} if is_premultiplied else {})


def _pack_palette(palette: np.ndarray, is_data: bool) -> bytes:
    flags = _HAS_ALPHA * (palette.shape[1] == 4) + _IS_DEEP * (palette.itemsize == 2) + _IS_DATA * is_data
    return bytes([flags]) + varint(len(palette)) + _deflate(palette.T.astype(f">u{palette.itemsize}").tobytes())


def _read_palette(fields: Fields, header: FileHeader) -> dict[str, Any]:
    flags, length = fields.byte(), fields.varint()
    _require(flags < 8 and 0 < length <= 65536 and header.dtype in (np.uint8, np.uint16))
    n_channels, n_bytes = 4 if flags & _HAS_ALPHA else 3, 2 if flags & _IS_DEEP else 1
    planes = np.frombuffer(_inflate(fields, n_channels * length * n_bytes), f">u{n_bytes}").reshape(n_channels, length)
    return {"palette": planes.T.astype(f"u{n_bytes}", order="C"), "indices_are_data": bool(flags & _IS_DATA)}


def _pack_profile(profile: bytes) -> bytes:
    """Deflate finds no pattern in a tone curve's table, which is most of a common profile. Its differences are tiny."""
    filtered, runs, end = bytearray(profile), [], 0
    for curve in _CURVE.finditer(profile):
        start, length = curve.end(), int.from_bytes(curve[1])
        if start >= end and _LEAST_TABLE <= length <= (len(profile) - start) // 2:
            words = np.frombuffer(filtered, ">u2", length, start)
            words[:] = np.diff(words, 2, prepend=np.zeros(2, np.uint16))
            runs.append(varint(start - end) + varint(length))
            end = start + 2 * length
    return _size(profile, "colour profile") + varint(len(runs)) + b"".join(runs) + _deflate(bytes(filtered))


def _read_profile(fields: Fields, _: FileHeader) -> dict[str, Any]:
    size, runs = fields.varint(), [(fields.varint(), fields.varint()) for _ in range(fields.varint())]
    _require(0 < size <= _MAX_INFLATED_BYTES and sum(gap + 2 * length for gap, length in runs) <= size)
    profile, end = bytearray(_inflate(fields, size)), 0
    for gap, length in runs:
        words = np.frombuffer(profile, ">u2", length, end + gap)
        words[:] = words.cumsum(dtype=np.uint16).cumsum(dtype=np.uint16)
        end += gap + 2 * length
    return {"profile": bytes(profile)}


def _read_code_points(fields: Fields, _: FileHeader) -> dict[str, Any]:
    cicp = Cicp(fields.varint(), fields.varint())
    _require(max(cicp) < 256)
    return {"cicp": cicp}


def _read_orientation(fields: Fields, _: FileHeader) -> dict[str, Any]:
    _require(1 <= (orientation := fields.byte()) <= 8)
    return {"orientation": orientation}


def _pack_geotiff_tag(value: Any) -> bytes:
    if isinstance(value, tuple):
        return varint(len(value)) + b"".join(map(number, value))
    return counted(value.encode() if isinstance(value, str) else value)


def _read_place(fields: Fields, _: FileHeader) -> dict[str, Any]:
    def numbers() -> tuple[float, ...]:
        return tuple(fields.number() for _ in range(fields.varint()))

    scale, points, matrix, keys, key_numbers = (numbers() for _ in range(5))
    text, polynomials = fields.counted().decode(errors="replace"), numbers()
    _require(all(0 <= key < 65536 and key % 1 == 0 for key in keys))
    return {"georeference": Georeference(scale, points, matrix, tuple(map(int, keys)), key_numbers, text, polynomials)}


def _read_gdal_metadata(fields: Fields, _: FileHeader) -> dict[str, Any]:
    _require(0 < (size := fields.varint()) <= _MAX_INFLATED_BYTES)
    return {"gdal_metadata": _inflate(fields, size).decode(errors="replace")}


def _size(data: bytes, what: str) -> bytes:
    if len(data) > _MAX_INFLATED_BYTES:
        raise ValueError(f"its {what} has {len(data):,} bytes, and .sspx files hold {_MAX_INFLATED_BYTES:,}")
    return varint(len(data))


def _deflate(data: bytes) -> bytes:
    return zlib.compress(data, 9, wbits=-15)


def _inflate(fields: Fields, size: int) -> bytes:
    """The rest of a section, which must give exactly `size` bytes."""
    stream = zlib.decompressobj(wbits=-15)
    data = stream.decompress(fields.rest, size + 1)
    _require(len(data) == size and stream.eof and not stream.unused_data)
    return data


_READERS = {
    ".model": _read_model,
    ".palette": _read_palette,
    ".icc": _read_profile,
    ".cicp": _read_code_points,
    ".orientation": _read_orientation,
    ".place": _read_place,
    ".gdal": _read_gdal_metadata,
}
