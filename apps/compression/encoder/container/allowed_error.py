"""What a PSNR allows an image of any type, and how much of that a file uses."""

import math

import numpy as np

from sspx.apps.compression.encoder.container.source import Source
from sspx.apps.compression.encoder.encodings import RateTarget
from sspx.apps.compression.format.container.file_header import FileHeader
from sspx.apps.compression.format.container.framing import unpack, unseal
from sspx.apps.compression.format.container.pixels import decode_pixels
from sspx.apps.compression.format.container.tiling import Box
from sspx.apps.compression.format.container.values import LOSSY_PEAK

_ALMOST_LOSSLESS = 0.02  # a mean squared error of integers below which no lossy file is worth trying
_NOTHING = 1e-20


class AllowedError:
    """Errors are measured on the lossy scale of the header's one range, where they neither overflow nor vanish."""

    def __init__(self, source: Source, header: FileHeader, psnr: float) -> None:
        self.source, self.is_whole = source, header.dtype.kind != "f"
        is_counted = np.isfinite if header.no_data is None else source.is_ordinary
        self.n_samples = sum(int(np.count_nonzero(is_counted(strip))) for strip in source.strips())
        (least, most), (low, high) = source.shared_range, header.range_of(0)
        peak = 2 ** max(8, int(max(most, 0)).bit_length()) - 1 if self.is_whole else most - least
        self.unit = (high - low) / LOSSY_PEAK
        self.mean_square = (peak / self.unit) ** 2 * 10 ** (-psnr / 10) * (1 - 1e-9) if self.unit else 0

    @property
    def is_negligible(self) -> bool:
        if self.mean_square * self.n_samples < _NOTHING:
            return True
        return self.is_whole and self.mean_square * self.unit**2 < _ALMOST_LOSSLESS

    @property
    def lossy_target(self) -> RateTarget:
        """For the lossy streams, leaving room for the error of rounding to integers."""
        rounding = min(1 / 12 / self.unit**2, self.mean_square / 2) if self.is_whole else 0
        return RateTarget(is_size=False, limit=(self.mean_square - rounding) * self.n_samples)

    @property
    def max_error(self) -> float:
        """The bound within which uniform errors have about the allowed mean square."""
        if self.is_whole:
            return math.floor(math.sqrt(3 * self.mean_square * self.unit**2 + 0.25) - 0.5)
        return math.sqrt(2.9 * self.mean_square) * self.unit

    def share_used(self, data: bytes) -> float:
        """Decode a file, and compare it with the image. Above 1, it misses the PSNR."""
        source, total, top = self.source, 0.0, 0
        decoded = decode_pixels(*unpack(unseal(memoryview(data))), Box(0, 0, *source.image.shape[:2]), source.workers)
        for strip in source.strips():
            back, where = decoded[top : top + len(strip)], np.isfinite(strip)
            total += float(np.square(np.subtract(strip[where], back[where], dtype=float) / self.unit).sum())
            top += len(strip)
        return total / (self.mean_square * self.n_samples)
