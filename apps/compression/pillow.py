"""A Pillow plug-in. Once this module is imported, ``Image.open`` and ``Image.save`` handle .sspx files.

``save`` takes the options of `compress`, and ``exif=`` and ``icc_profile=`` as it does for JPEG. Pillow has no modes
for 16-bit colour, so such files open with 8 bits; `decompress` gives all 16.
"""

from typing import IO, Any, cast

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFile

from sspx.apps import compression
from sspx.apps.compression.format.container.framing import SIGNATURE

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_OPTIONS = ("max_bytes", "psnr", "quality", "max_error", "saliency", "labels", "effort", "progress")


class SspxImageFile(ImageFile.ImageFile):
    """An .sspx file whose header has been read."""

    format = "SSPX"
    format_description = "Superpixels with quadratic colour"

    def _open(self) -> None:
        assert self.fp is not None
        data = self.fp.read()
        header = compression.describe(data, layers=False)
        n_channels = header.shape[2] if len(header.shape) == 3 else 1
        self._size = header.shape[1], header.shape[0]
        self._mode = "I;16" if header.dtype == np.uint16 and n_channels == 1 else _MODES[n_channels]
        self.info.update(header.metadata.items())
        self.tile = [ImageFile._Tile("sspx", (0, 0, *self.size), 0, (data,))]


class _Decoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        pixels = compression.decompress(self.args[0])
        if pixels.dtype == np.uint16:
            peak = 2 ** (compression.describe(self.args[0], layers=False).depth or 16) - 1
            pixels = (
                pixels.astype("<u2")
                if self.mode == "I;16"
                else np.rint(pixels * np.float32(255 / peak)).astype(np.uint8)
            )
        self.set_as_raw(pixels.tobytes())
        return -1, 0


def _save(image: Image.Image, file: IO[bytes], filename: str | bytes) -> None:
    settings = image.encoderinfo
    metadata = dict(settings.get("metadata", {}))
    for name in ("exif", "icc_profile"):
        if value := settings.get(name):
            metadata[name] = value.tobytes() if isinstance(value, Image.Exif) else value
    if image.mode == "1" or (image.mode in ("L", "RGB") and image.has_transparency_data):
        image = image.convert(("RGB" if image.mode == "RGB" else "L") + "A" * image.has_transparency_data)
    file.write(
        compression.compress(
            cast(ArrayLike, image), metadata=metadata, **{name: settings[name] for name in _OPTIONS if name in settings}
        )
    )


Image.register_open(SspxImageFile.format, SspxImageFile, lambda start: start.startswith(SIGNATURE))
Image.register_decoder("sspx", _Decoder)
Image.register_save(SspxImageFile.format, _save)
Image.register_extension(SspxImageFile.format, ".sspx")
Image.register_mime(SspxImageFile.format, "image/x-sspx")
