"""sspx beside JPEG, WebP and AVIF on one picture: size against quality, and crops at equal size."""

import io
from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

import sspx
from sspx.apps.compression.decoding import decompress
from sspx.apps.compression.encoding import DEFAULT_EFFORT, compress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each peer at its best for PSNR, with the longest side that it can hold.
PEERS: dict[str, tuple[dict[str, Any], int]] = {
    "AVIF": ({"speed": 4, "advanced": {"tune": "psnr"}}, 16384),
    "WebP": ({"method": 6}, 16383),
    "JPEG": ({"optimize": True}, 65500),
}
_PEER_QUALITIES = (1, 8, 18, 30, 45, 60, 75, 88)
_BITS_PER_PIXEL = (0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28)
_CROP_RATE, _CROP_SIDE = 0.1, 192
_COMPARED_PIXELS = 2_000_000  # of a larger picture only the middle is compared: AVIF alone would take minutes


class CodecResult(NamedTuple):
    """One file."""

    n_bytes: int
    psnr: float
    decoded: np.ndarray


def run_peer(image: np.ndarray, name: str, quality: int, downscale: int = 1) -> CodecResult:
    """Code a uint8 grey or RGB image with one of PEERS, at 1 / `downscale` of its size, and enlarge it again."""
    original, file = Image.fromarray(image), io.BytesIO()
    small = original.resize([max(side // downscale, 1) for side in original.size], Image.Resampling.LANCZOS)
    small.save(file, name, quality=quality, **PEERS[name][0])
    decoded = np.asarray(Image.open(file).convert(original.mode).resize(original.size, Image.Resampling.LANCZOS))
    return CodecResult(file.getbuffer().nbytes, sspx.metrics.psnr(image, decoded), decoded)


def peer_curve(image: np.ndarray, name: str) -> list[CodecResult]:
    """A peer's best files, smallest first. Small files are better made at a half or a quarter of the size."""
    curves = [
        sorted((run_peer(image, name, q, downscale) for q in _PEER_QUALITIES), key=itemgetter(0))
        for downscale in (1, 2, 4)
    ]

    def best_psnr(n_bytes: int) -> float:
        return max(
            float(np.interp(np.log(n_bytes), np.log([r.n_bytes for r in curve]), [r.psnr for r in curve], left=0))
            for curve in curves
        )

    return sorted((r for curve in curves for r in curve if r.psnr >= best_psnr(r.n_bytes) - 1e-9), key=itemgetter(0))


def compare(
    image: ArrayLike,
    *,
    max_bytes: int | None = None,
    effort: int = DEFAULT_EFFORT,
    progress: Callable[[float], object] | None = None,
) -> "Figure":
    """Draw PSNR against file size for sspx, AVIF, WebP and JPEG, over a crop from each at about the same size.

    The picture is compared as the peers can hold it: in 8 bits, without alpha, and cut to its middle 2 megapixels.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    max_bytes
        The size at which the crops are made. By default, 0.1 bits per pixel.
    effort, progress
        As for `compress`.

    Examples
    --------
    >>> from skimage import data
    >>> figure = compare(data.astronaut()[::8, ::8], effort=0)
    >>> [line.get_label() for line in figure.axes[0].lines]
    ['sspx', 'AVIF', 'WebP', 'JPEG']
    """
    from matplotlib.figure import Figure

    picture = _as_8_bit(sspx.as_image(image))
    n_pixels = picture.shape[0] * picture.shape[1]
    report = progress or (lambda fraction: None)

    def run_sspx(n_bytes: int) -> CodecResult:
        data = compress(picture, max_bytes=n_bytes, effort=effort)
        decoded = decompress(data)
        return CodecResult(len(data), sspx.metrics.psnr(picture, decoded), decoded)

    budget = max(int(_CROP_RATE * n_pixels / 8), 600) if max_bytes is None else max_bytes
    shown = {"sspx": run_sspx(budget)}
    curves = {"sspx": [shown["sspx"]]}
    for done, rate in enumerate(_BITS_PER_PIXEL):
        report(done / len(_BITS_PER_PIXEL) / 2)
        curves["sspx"].append(run_sspx(int(rate * n_pixels / 8) + 40))
    for done, name in enumerate(PEERS):
        report(0.5 + done / len(PEERS) / 2)
        curves[name], shown[name] = peer_curve(picture, name), _best_within(picture, name, budget)

    figure = Figure(figsize=(11, 7.5), layout="constrained")
    grid = figure.add_gridspec(2, 1 + len(shown), height_ratios=(2, 1))
    axes = figure.add_subplot(grid[0, :], xscale="log", xlabel="bytes", ylabel="PSNR (dB)")
    for name, curve in curves.items():
        axes.plot(*np.array(sorted(result[:2] for result in curve)).T, ".-", label=name)
    axes.set_title(f"{picture.shape[1]} × {picture.shape[0]} pixels")
    axes.legend()
    axes.grid(alpha=0.3, which="both")
    panels = {"original": picture} | {
        f"{name}: {n:,} bytes, {psnr:.1f} dB": pixels for name, (n, psnr, pixels) in shown.items()
    }
    for column, (title, pixels) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[1, column])
        axes.imshow(
            _central_crop(pixels, _CROP_SIDE, _CROP_SIDE), cmap="gray", vmin=0, vmax=255, interpolation="nearest"
        )
        axes.set_title(title, fontsize=9)
        axes.set_axis_off()
    report(1.0)
    return figure


def _best_within(image: np.ndarray, name: str, budget: int) -> CodecResult:
    """A peer's best file of at most `budget` bytes, or else its smallest."""
    results = []
    for downscale in (1, 2, 4):
        low, high = 0, 100
        while low <= high:
            quality = (low + high) // 2
            results.append(run_peer(image, name, quality, downscale))
            low, high = (quality + 1, high) if results[-1].n_bytes <= budget else (low, quality - 1)
    return min(results, key=lambda result: (max(result.n_bytes, budget), -result.psnr))


def _as_8_bit(pixels: np.ndarray) -> np.ndarray:
    longest = min(limit for _, limit in PEERS.values())
    fraction = min((_COMPARED_PIXELS / pixels[..., 0].size) ** 0.5, 1)
    pixels = _central_crop(pixels, *(int(np.clip(side * fraction, 1, longest)) for side in pixels.shape[:2]))
    rgb = sspx.plots.as_rgb(pixels)
    return np.ascontiguousarray(rgb if pixels.shape[2] > 2 else rgb[..., 0])


def _central_crop(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    top, left = max(pixels.shape[0] - height, 0) // 2, max(pixels.shape[1] - width, 0) // 2
    return pixels[top : top + height, left : left + width]
