"""Meeting each kind of target, with a lossy file or a near-lossless one, whichever is better."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sspx import ArgumentError
from sspx.apps.compression.container import unpack
from sspx.apps.compression.encoder.encodings import Encoding, RateTarget, distortion_of
from sspx.apps.compression.encoder.near_lossless import encode_near_lossless
from sspx.apps.compression.encoder.rate_control import MAX_LAMBDA
from sspx.apps.compression.encoder.strategy import Preset, encode_lossy, is_flat
from sspx.apps.compression.format.header import Header
from sspx.apps.compression.format.picture import decode_picture
from sspx.apps.compression.format.regions.label_table import LABEL_TABLE_KEY

_QUALITIES, _LOG2_LAMBDAS = (0, 75, 90, 100), (13.3, 5.5, 3.4, 0.5)  # about 25, 37, 41 and 48 dB on photographs
_ALMOST_LOSSLESS = 0.02  # a mean squared error below which no lossy file is worth trying
_DISTORTION_MARGIN = 0.999  # room for a decoder that rounds a few pixels the other way
_HIGH_RATE = 0.8  # bits per sample; a lossy file beyond this may be larger than a lossless one


@dataclass(frozen=True)
class Encoder:
    """A checked image with its options. Each public method gives the file for one kind of target."""

    image: np.ndarray  # (H, W, C)
    header: Header
    regions: np.ndarray | None  # the user's partition
    saliency: np.ndarray | None  # (H, W), from 0 to 1
    preset: Preset
    progress: Callable[[float], object]

    def for_max_error(self, max_error: int) -> bytes:
        return self._near_lossless(max_error, self.progress).data

    def for_quality(self, quality: float) -> bytes:
        best = self._lossy(2 ** float(np.interp(quality, _QUALITIES, _LOG2_LAMBDAS)))
        return min(self._near_lossless(0).data, best.data, key=len) if self._lossless_may_win(best) else best.data

    def for_max_bytes(self, max_bytes: int) -> bytes:
        target = RateTarget(is_size=True, limit=max_bytes)
        best = self._lossy(target)
        if len(best.data) > max_bytes:
            best = min(best, self._lossy(MAX_LAMBDA), key=target.rank)
        if self._lossless_may_win(best):
            best = min(best, self._near_lossless(0), key=target.rank)
        if len(best.data) > max_bytes:
            problem = f"is {max_bytes}, which is too small: the smallest file for this image has {len(best.data)} bytes"
            raise ArgumentError("max_bytes", problem + self._kept_exactly())
        return best.data

    def for_psnr(self, psnr: float) -> bytes:
        size, peak = self.image.size, self.header.peak
        target = RateTarget(is_size=False, limit=max(size * 255**2 * 10 ** (-psnr / 10) * (1 - 1e-9), 1e-29))
        allowed = target.limit / size * (peak / 255) ** 2  # mean squared error, in the image's units
        if allowed > _ALMOST_LOSSLESS:
            best = self._lossy(target._replace(limit=target.limit * _DISTORTION_MARGIN))
        else:
            best = self._near_lossless(0)
        decoded = decode_picture(*unpack(best.data)).reshape(self.image.shape)
        best = best._replace(distortion=distortion_of(decoded, self.image, peak))
        if target.overshoot(best) > 0 or (best.distortion and self._lossless_may_win(best)):
            max_error = int(math.sqrt(3 * allowed + 0.25) - 0.5)  # uniform errors within it have that mean square
            best = min(best, *map(self._near_lossless, {0, min(max_error, peak)}), key=target.rank)
        return best.data

    def _lossy(self, target: RateTarget | float) -> Encoding:
        return encode_lossy(self.image, self.header, target, self.regions, self.saliency, self.preset, self.progress)

    def _near_lossless(self, max_error: int, progress: Callable[[float], object] | None = None) -> Encoding:
        return encode_near_lossless(self.image, self.header, min(max_error, self.header.peak), self.regions, progress)

    def _lossless_may_win(self, lossy: Encoding) -> bool:
        return 8 * len(lossy.data) > _HIGH_RATE * self.image.size or is_flat(self.image, self.header)

    def _kept_exactly(self) -> str:
        """What makes the smallest file larger than a header, as the end of a sentence."""
        parts = {
            "labels": self.regions is not None,
            "metadata": bool(self.header.metadata.keys() - {LABEL_TABLE_KEY}),
            "clear and opaque pixels": self.header.has_alpha,
        }
        kept = [name for name in parts if parts[name]]
        return f", as it keeps the {' and the '.join(kept)}" if kept else ""
