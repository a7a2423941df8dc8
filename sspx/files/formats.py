"""The table of formats: how each is recognised, which module reads it, and what sspx can write into it."""

import functools
import re
from collections.abc import Collection
from pathlib import Path, PurePath
from typing import NamedTuple


class Format(NamedTuple):
    """A raster format.

    Attributes
    ----------
    signature
        A regular expression for the first bytes. Files that match no signature go to Pillow.
    reader
        A module in `sspx.files.readers`, or the full name of another. Its ``open_frames(file)`` returns `Frames`.
    channels, peak
        The most channels and the largest value that are written. None is no limit, and 0 channels is read-only.
    holds
        What a writer can declare: "alpha", "exif", "profile", and "place" for a georeference and a no-data value.
    """

    name: str
    suffixes: tuple[str, ...]
    signature: bytes | None = None
    reader: str = "pillow"
    channels: int | None = 0
    peak: int | None = 255
    holds: tuple[str, ...] = ()


_PHOTO = ("alpha", "exif", "profile")
_OTHER = Format("other", (".gif", ".qoi", ".tga"))
FORMATS = (
    Format("NumPy", (".npy",), rb"\x93NUMPY", "npy", None, None, ("alpha",)),
    Format("TIFF", (".tif", ".tiff"), rb"II[*+]\0|MM\0[*+]", "tiff", None, None, (*_PHOTO, "place")),
    Format("PNG", (".png",), rb"\x89PNG", "png", 4, 65535, _PHOTO),
    Format("JPEG", (".jpg", ".jpeg"), channels=3, holds=("exif", "profile")),
    Format("WebP", (".webp",), channels=4, holds=_PHOTO),
    Format("AVIF", (".avif",), rb"....ftyp(avi[fs]|mif1.*avif)", "avif", 4, holds=_PHOTO),
    Format("BMP", (".bmp",), channels=3),
    Format("PGM", (".pgm",), rb"P[25]\s", "netpbm", 1),
    Format("PPM", (".ppm",), rb"P[36]\s", "netpbm", 3),
    Format("HEIC", (".heic", ".heif"), rb"....ftyp(hei|hev|mif1)", "heic"),
    Format("JPEG 2000", (".jp2",), rb"....jP  |\xffO\xffQ", "jpeg2000"),
    Format("JPEG XL", (".jxl",), rb"\xff\x0a|....JXL ", "jpegxl"),
    _OTHER,
)
_OTHER_SPELLINGS = (".jfif", ".pbm", ".pnm")

IMAGE_SUFFIXES = frozenset(suffix for known in FORMATS for suffix in known.suffixes).union(_OTHER_SPELLINGS)
_WRITTEN = {suffix: known for known in FORMATS if known.channels != 0 for suffix in known.suffixes}
WRITABLE_SUFFIXES = tuple(_WRITTEN)
STACK_SUFFIXES = tuple(suffix for suffix, known in _WRITTEN.items() if known.peak is None)  # these hold any array
LABEL_SUFFIXES = tuple(suffix for suffix, known in _WRITTEN.items() if known.peak != 255)
EXIF_SUFFIXES = tuple(suffix for suffix, known in _WRITTEN.items() if "exif" in known.holds)
NIFTI_SUFFIXES = (".nii.gz", ".nii")
VOLUME_SUFFIXES = (*NIFTI_SUFFIXES, *STACK_SUFFIXES)
CLIP_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".avi")

_VIDEO = rb"....ftyp(isom|mp4|qt|M4V)|\x1aE\xdf\xa3|RIFF....AVI "

# Things that people take for images, and what to do about each.
_CONVERT = "; convert it to PNG, TIFF or JPEG"
_UNREADABLE = {
    rb"\Z": "empty",
    rb"\x93SX": "an sspx file; import sspx.apps.compression before reading it, or use `sspx decompress`",
    rb"v/1\x01": "an OpenEXR image" + _CONVERT,
    rb"II\*\0....CR|....ftypcrx|FUJIFILM|IIRO|IIU\0": "a camera's raw file" + _CONVERT,
    rb"%PDF": "a PDF document" + _CONVERT,
    rb"%!PS|\xc5\xd0\xd3\xc6": "a PostScript document" + _CONVERT,
    rb"(\xef\xbb\xbf)?\s*<(\?xml|svg|!doctype|html|!DOCTYPE)": "an SVG drawing or a web page" + _CONVERT,
    _VIDEO: "a video; use `sspx video` or sspx.read_clip",
    rb"PK\x03\x04|\x1f\x8b": "an archive; unpack it first",
    rb"version https://git-lfs": "a Git LFS pointer; run `git lfs pull`",
}
_registered: list[Format] = []


def register_format(added: Format) -> None:
    """Let the readers take a further format, which is known by its signature. Folders are not searched for it."""
    _registered.append(added)
    _patterns.cache_clear()


def format_of(path: Path) -> Format:
    """The format of an existing file, by its first bytes. A file that is known not to be a raster is a ValueError."""
    head = _head(path)
    found = next((found for pattern, found in _patterns() if pattern.match(head)), _OTHER)
    if isinstance(found, str):
        raise ValueError(f"{path} is {found}")
    return found


@functools.cache
def _patterns() -> list[tuple[re.Pattern[bytes], Format | str]]:
    signatures: list[tuple[bytes, Format | str]] = [
        (added.signature, added) for added in _registered if added.signature
    ]
    signatures += _UNREADABLE.items()
    signatures += [(known.signature, known) for known in FORMATS if known.signature]
    return [(re.compile(signature, re.DOTALL), found) for signature, found in signatures]


def format_to_write(path: Path) -> Format:
    """The format that an output's suffix names."""
    if path.suffix.lower() not in _WRITTEN:
        raise ValueError(f"{path} must end in one of {', '.join(_WRITTEN)}")
    return _WRITTEN[path.suffix.lower()]


def is_video(path: Path) -> bool:
    """Whether a file starts like one of the common video containers."""
    return bool(re.match(_VIDEO, _head(path), re.DOTALL))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(48)


def suffix_of(path: PurePath) -> str:
    """A file's suffix in lower case. That of a compressed scan has two parts.

    Examples
    --------
    >>> suffix_of(Path("a.v2.PNG")), suffix_of(Path("scan.nii.gz"))
    ('.png', '.nii.gz')
    """
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def list_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, *, recursive: bool = False) -> list[Path]:
    """The files of a folder with these suffixes in any case, hidden ones apart, with frame2 before frame10."""
    found = [
        path
        for path in (folder.rglob("*") if recursive else folder.iterdir())
        if suffix_of(path) in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    ]
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)), path))
