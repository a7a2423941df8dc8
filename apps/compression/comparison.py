"""sspx beside AVIF, JPEG XL, WebP and JPEG on one picture: size against quality, and crops at equal size."""

import io
from collections.abc import Callable
from dataclasses import replace
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

import sspx
from sspx.apps.compression.decoding import decompress
from sspx.apps.compression.encoding import DEFAULT_EFFORT, compress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each peer's settings, with the longest side that it can hold. AVIF keeps its chroma whole, as sspx does.
PEERS: dict[str, tuple[dict[str, Any], int]] = {
    "AVIF": ({"speed": 4, "subsampling": "4:4:4", "advanced": {"tune": "psnr"}}, 16384),
    "JPEG XL": ({"effort": 7}, 1 << 30),
    "WebP": ({"method": 6}, 16383),
    "JPEG": ({"optimize": True}, 65500),
}
_AVIF_FOR_LOOKS = {"advanced": {"tune": "iq"}}  # libaom's tuning for still pictures; the other peers have only one aim
_MAX_JPEG_XL_DISTANCE, _MIN_JPEG_XL_DISTANCE = 25, 0.25
_PEER_QUALITIES = (1, 8, 18, 30, 45, 60, 75, 88)
_BITS_PER_PIXEL = (0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28)
_SSIM_WINDOW = 7
_CROP_RATE, _CROP_SIDE = 0.1, 192
_COMPARED_PIXELS = 2_000_000  # of a larger picture only the middle is compared: AVIF alone would take minutes


class CodecResult(NamedTuple):
    """One file. Its score is its PSNR or, under the tune "looks", its SSIM."""

    n_bytes: int
    score: float
    decoded: np.ndarray


def run_peer(image: np.ndarray, name: str, quality: int, downscale: int = 1, tune: str = "psnr") -> CodecResult:
    """Code a uint8 grey or RGB image with one of PEERS, at 1 / `downscale` of its size, and enlarge it again."""
    original, file, settings = Image.fromarray(image), io.BytesIO(), PEERS[name][0]
    small = original.resize([max(side // downscale, 1) for side in original.size], Image.Resampling.LANCZOS)
    if name == "JPEG XL":
        distance = _MAX_JPEG_XL_DISTANCE * (_MIN_JPEG_XL_DISTANCE / _MAX_JPEG_XL_DISTANCE) ** (quality / 100)
        file.write(imagecodecs.jpegxl_encode(np.asarray(small), distance=distance, lossless=False, **settings))
        small = Image.fromarray(imagecodecs.jpegxl_decode(file.getvalue()))
    else:
        small.save(
            file, name, quality=quality, **settings | (_AVIF_FOR_LOOKS if (name, tune) == ("AVIF", "looks") else {})
        )
        small = Image.open(file).convert(original.mode)
    decoded = np.asarray(small.resize(original.size, Image.Resampling.LANCZOS))
    return CodecResult(file.getbuffer().nbytes, _score(image, decoded, tune), decoded)


def peer_curve(image: np.ndarray, name: str, tune: str = "psnr") -> list[CodecResult]:
    """A peer's best files, smallest first. Small files are better made at a half or a quarter of the size."""
    curves = [
        sorted((run_peer(image, name, q, downscale, tune) for q in _PEER_QUALITIES), key=itemgetter(0))
        for downscale in (1, 2, 4)
    ]

    def best(n_bytes: int) -> float:
        return max(
            float(np.interp(np.log(n_bytes), np.log([r.n_bytes for r in curve]), [r.score for r in curve], left=-1))
            for curve in curves
        )

    return sorted((r for curve in curves for r in curve if r.score >= best(r.n_bytes) - 1e-9), key=itemgetter(0))


def compare(
    image: "ArrayLike | sspx.files.Raster",
    *,
    max_bytes: int | None = None,
    tune: Literal["looks", "psnr"] = "looks",
    effort: int = DEFAULT_EFFORT,
    progress: Callable[[float], object] | None = None,
) -> "Figure":
    """Draw quality against size for sspx, AVIF, JPEG XL, WebP and JPEG, over a crop from each at about the same size.

    The picture is compared as the peers can hold it: in 8 bits of sRGB, without alpha, and cut to its middle 2
    megapixels.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array, or a raster
    max_bytes
        The size at which the crops are made. By default, 0.1 bits per pixel.
    tune
        What sspx and AVIF aim at. The curves show SSIM for "looks", and PSNR for "psnr".
    effort, progress
        As for `compress`.

    Examples
    --------
    >>> from skimage import data
    >>> figure = compare(data.astronaut()[::16, ::16], effort=0)
    >>> [line.get_label() for line in figure.axes[0].lines]
    ['sspx', 'AVIF', 'JPEG XL', 'WebP', 'JPEG']
    """
    picture = _as_8_bit(image)
    n_pixels = picture.shape[0] * picture.shape[1]
    report = progress or (lambda fraction: None)

    def run_sspx(n_bytes: int) -> CodecResult:
        data = compress(picture, max_bytes=n_bytes, tune=tune, effort=effort)
        decoded = decompress(data)
        return CodecResult(len(data), _score(picture, decoded, tune), decoded)

    budget = max(int(_CROP_RATE * n_pixels / 8), 600) if max_bytes is None else max_bytes
    shown = {"sspx": run_sspx(budget)}
    curves = {"sspx": [shown["sspx"]]}
    for done, rate in enumerate(_BITS_PER_PIXEL):
        report(done / len(_BITS_PER_PIXEL) / 2)
        curves["sspx"].append(run_sspx(int(rate * n_pixels / 8) + 40))
    for done, name in enumerate(PEERS):
        report(0.5 + done / len(PEERS) / 2)
        curves[name], shown[name] = peer_curve(picture, name, tune), _best_within(picture, name, budget, tune)

    figure = sspx.plots.blank_figure(12.5, 7.5)
    grid = figure.add_gridspec(2, 1 + len(shown), height_ratios=(2, 1))
    axes = figure.add_subplot(
        grid[0, :], xscale="log", xlabel="bytes", ylabel="PSNR (dB)" if tune == "psnr" else "SSIM"
    )
    for name, curve in curves.items():
        axes.plot(*np.array(sorted(result[:2] for result in curve)).T, ".-", label=name)
    axes.set_title(f"{picture.shape[1]} × {picture.shape[0]} pixels; sspx and AVIF 4:4:4 tuned for {tune}")
    axes.legend()
    axes.grid(alpha=0.3, which="both")
    unit = "{:.1f} dB" if tune == "psnr" else "SSIM {:.3f}"
    panels = {"original": picture} | {
        f"{name}\n{n:,} bytes, {unit.format(score)}": pixels for name, (n, score, pixels) in shown.items()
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


def _score(image: np.ndarray, decoded: np.ndarray, tune: str) -> float:
    if tune == "psnr":
        return sspx.metrics.psnr(image, decoded)
    from skimage.metrics import structural_similarity

    margins = [(0, max(_SSIM_WINDOW - side, 0)) for side in image.shape[:2]] + [(0, 0)]
    first, second = (np.pad(np.atleast_3d(pixels), margins, "edge").astype(np.float32) for pixels in (image, decoded))
    return float(structural_similarity(first, second, win_size=_SSIM_WINDOW, data_range=255, channel_axis=2))


def _best_within(image: np.ndarray, name: str, budget: int, tune: str) -> CodecResult:
    """A peer's best file of at most `budget` bytes, or else its smallest."""
    results = []
    for downscale in (1, 2, 4):
        low, high = 0, 99  # at 100 AVIF is lossless, and refuses its tuning for looks
        while low <= high:
            quality = (low + high) // 2
            results.append(run_peer(image, name, quality, downscale, tune))
            low, high = (quality + 1, high) if results[-1].n_bytes <= budget else (low, quality - 1)
    return min(results, key=lambda result: (max(result.n_bytes, budget), -result.score))


def _as_8_bit(image: "ArrayLike | sspx.files.Raster") -> np.ndarray:
    raster = image if isinstance(image, sspx.files.Raster) else None
    pixels = sspx.as_image(cast(ArrayLike, image)) if raster is None else raster.samples
    longest = min(limit for _, limit in PEERS.values())
    fraction = min((_COMPARED_PIXELS / pixels[..., 0].size) ** 0.5, 1)
    pixels = _central_crop(pixels, *(int(np.clip(side * fraction, 1, longest)) for side in pixels.shape[:2]))
    rgb = sspx.plots.as_rgb(pixels if raster is None else replace(raster, samples=pixels))
    return np.ascontiguousarray(rgb[..., 0] if (rgb == rgb[..., :1]).all() else rgb)


def _central_crop(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    top, left = max(pixels.shape[0] - height, 0) // 2, max(pixels.shape[1] - width, 0) // 2
    return pixels[top : top + height, left : left + width]
