"""A Pillow plug-in. Once this module is imported, ``Image.open`` and ``Image.save`` handle .sspx files.

``save`` takes the options of `compress`, and ``exif=`` and ``icc_profile=`` as it does for PNG. Pillow has no modes
for 16-bit colour, so such files open with 8 bits; `decompress` gives all 16.
"""

import contextlib
import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile, ImagePalette

from sspx.apps import compression
from sspx.apps.compression.decoding import decode_samples, header_of
from sspx.apps.compression.format.container.framing import SIGNATURE
from sspx.apps.compression.format.container.sections import unpack_meaning
from sspx.files import Raster, raster_from_pillow

_NUMBER_MODES = {"u2": "I;16", "i1": "I", "i2": "I", "i4": "I", "f2": "F", "f4": "F", "f8": "F"}  # of one band
_MODE_TYPES = {"I;16": "<u2", "I": "i4", "F": "f4"}


class _UnreadableError(compression.FormatError, OSError):
    """Programs that use Pillow expect an OSError of a file that it cannot read."""


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except compression.FormatError as error:
        raise _UnreadableError(str(error)) from None


class SspxImageFile(ImageFile.ImageFile):
    """An .sspx file whose header has been read. As in other formats, a cut shows when the pixels are loaded."""

    format = "SSPX"
    format_description = "Superpixels with quadratic colour"

    def _open(self) -> None:
        assert self.fp is not None
        self._data = self.fp.read()
        with _reading():
            header = header_of(self._data, partial=True)
            meaning = unpack_meaning(header)
        self._size = header.shape[1], header.shape[0]
        self._mode, one_pixel = _in_pillows_terms(Raster(np.zeros((1, 1, header.n_bands), header.dtype), meaning))
        self.info.update(compression.read_metadata(self._data, partial=True).items())
        self.info.pop("icc_profile", None)
        if profile := one_pixel.profile():
            self.info["icc_profile"] = profile
        if b"gAMA" in meaning.png_colour:
            self.info["gamma"] = int.from_bytes(meaning.png_colour[b"gAMA"]) / 100_000
        if (palette := one_pixel.meaning.palette) is not None:
            self.palette = ImagePalette.raw("RGB", palette[:, :3].tobytes())
            if palette.shape[1] == 4:
                self.info["transparency"] = palette[:, 3].tobytes()
        self.tile = [ImageFile._Tile("sspx", (0, 0, *self.size), 0, (self._data,))]

    def verify(self) -> None:
        """Check the file's length and checksums."""
        with _reading():
            compression.describe(self._data, layers=False)
        super().verify()


def _in_pillows_terms(raster: Raster) -> tuple[str, Raster]:
    """The mode that suits a raster, and the raster with as little converted as that needs."""
    samples, meaning = raster.samples, raster.meaning
    n_bands, is_bytes = samples.shape[2], samples.dtype == np.uint8
    if (palette := meaning.palette) is not None:
        if is_bytes and n_bands == 1 + bool(meaning.alpha) and palette.dtype == np.uint8 and len(palette) <= 256:
            return "PA" if meaning.alpha else "P", raster
    elif n_bands == 1 and (samples.dtype == bool or (meaning.peak == 1 and meaning.model == "direct")):
        return "1", raster
    elif meaning.model == "CMYK" and is_bytes and n_bands == 4 and not meaning.peak:
        return "CMYK", raster
    raster = raster.in_srgb() if meaning.is_hdr else raster.direct()
    samples, has_alpha = raster.samples, bool(raster.meaning.alpha)
    n_colours = samples.shape[2] - has_alpha
    if samples.shape[2] == 1 and samples.dtype.str[1:] in _NUMBER_MODES:
        return _NUMBER_MODES[samples.dtype.str[1:]], raster
    if samples.dtype not in (np.uint8, np.uint16) or (n_colours not in (1, 3) and (n_colours, has_alpha) != (4, False)):
        raise _UnreadableError(
            f"Pillow has no mode for {samples.shape[2]} bands of {samples.dtype}; use sspx.apps.compression.decompress"
        )
    if samples.dtype == np.uint16:
        samples = np.rint(samples * np.float32(255 / (raster.meaning.peak or 65535))).clip(0, 255).astype(np.uint8)
    if n_colours == 4:  # as in a TIFF, a fourth band that is not alpha is not shown
        samples = samples[..., :3]
    return ("L" if n_colours == 1 else "RGB") + "A" * has_alpha, replace(raster, samples=samples)


class _Decoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        # Pillow warns at its limit, and refuses twice as much.
        max_pixels = None if Image.MAX_IMAGE_PIXELS is None else max(int(2 * Image.MAX_IMAGE_PIXELS), 1)
        with _reading():
            header, samples = decode_samples(self.args[0], None, ImageFile.LOAD_TRUNCATED_IMAGES, max_pixels, 1)
        mode, raster = _in_pillows_terms(Raster(np.atleast_3d(samples), unpack_meaning(header)))
        self.set_as_raw(raster.samples.astype(_MODE_TYPES.get(mode, "u1")).tobytes(), "1;8" if mode == "1" else mode)
        return -1, 0


def _save(image: Image.Image, file: IO[bytes], filename: str | bytes) -> None:
    settings, raster = image.encoderinfo, raster_from_pillow(image)
    options = {name: settings[name] for name in inspect.signature(compression.compress).parameters if name in settings}
    if exif := settings.get("exif"):  # its orientation stays in it, as the pixels are not turned
        block = exif.tobytes() if isinstance(exif, Image.Exif) else exif
        options["metadata"] = {**options.get("metadata", {}), "exif": block}
    profile = settings.get("icc_profile", raster.meaning.profile) or None
    raster = replace(raster, meaning=replace(raster.meaning, profile=profile))
    file.write(compression.compress_raster(raster, **options))


Image.register_open(SspxImageFile.format, SspxImageFile, lambda start: start.startswith(SIGNATURE))
Image.register_decoder("sspx", _Decoder)
Image.register_save(SspxImageFile.format, _save)
Image.register_extension(SspxImageFile.format, ".sspx")
Image.register_mime(SspxImageFile.format, "image/x-sspx")
