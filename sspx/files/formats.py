"""The formats that sspx knows by suffix and by first bytes, and the files of a folder that are in them."""

import re
from collections.abc import Collection
from pathlib import Path

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".jfif", ".jp2", ".jpeg", ".jpg", ".jxl", ".npy", ".pbm", ".pgm", ".png"}
    | {".pnm", ".ppm", ".qoi", ".tga", ".tif", ".tiff", ".webp"}
)

STACK_SUFFIXES = (".npy", ".tif", ".tiff")  # these hold any array
LABEL_SUFFIXES = (*STACK_SUFFIXES, ".png")
EXIF_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".avif")
WRITABLE_SUFFIXES = (*EXIF_SUFFIXES, *STACK_SUFFIXES, ".bmp", ".pgm", ".ppm")
CLIP_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".avi")

_VIDEO = rb"....ftyp(isom|mp4|qt|M4V)|\x1aE\xdf\xa3|RIFF....AVI "
_DECODERS = {"TIFF": rb"II[*+]\0|MM\0[*+]", "NumPy": rb"\x93NUMPY"}

# Things that people take for images, and what to do about each.
_CONVERT = "; convert it to PNG, TIFF or JPEG"
_UNREADABLE = {
    rb"\Z": "empty",
    rb"....ftyp(hei|hev|mif1(?!.*avif))": "a HEIC image" + _CONVERT,
    rb"\xff\x0a|....JXL ": "a JPEG XL image" + _CONVERT,
    rb"\x93SX": "an sspx file; use `sspx decompress`",
    rb"v/1\x01": "an OpenEXR image" + _CONVERT,
    rb"II\*\0....CR|....ftypcrx|FUJIFILM|IIRO|IIU\0": "a camera's raw file" + _CONVERT,
    rb"%PDF": "a PDF document" + _CONVERT,
    rb"%!PS|\xc5\xd0\xd3\xc6": "a PostScript document" + _CONVERT,
    rb"(\xef\xbb\xbf)?\s*<(\?xml|svg|!doctype|html|!DOCTYPE)": "an SVG drawing or a web page" + _CONVERT,
    _VIDEO: "a video; use `sspx video` or sspx.read_clip",
    rb"PK\x03\x04|\x1f\x8b": "an archive; unpack it first",
    rb"version https://git-lfs": "a Git LFS pointer; run `git lfs pull`",
}


def decoder_for(path: Path) -> str:
    """Name the library that decodes a file: "TIFF", "NumPy" or "Pillow". Raise if it is a format that none reads."""
    head = _head(path)
    for signature, what in _UNREADABLE.items():
        if re.match(signature, head, re.DOTALL):
            raise ValueError(f"{path} is {what}")
    return next((name for name, signature in _DECODERS.items() if re.match(signature, head)), "Pillow")


def is_video(path: Path) -> bool:
    """Whether a file starts like one of the common video containers."""
    return bool(re.match(_VIDEO, _head(path), re.DOTALL))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(48)


def list_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, *, recursive: bool = False) -> list[Path]:
    """The files of a folder with these suffixes in any case, hidden ones apart, with frame2 before frame10."""
    found = [
        path
        for path in (folder.rglob("*") if recursive else folder.iterdir())
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    ]
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)), path))
