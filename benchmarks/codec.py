"""Size and speed of the codec beside AVIF, WebP, JPEG and PNG, on one core.

    python benchmarks/codec.py curves PHOTO_FOLDER [PICTURE]    sizes at equal PSNR and SSIM, and bytes by layer
    python benchmarks/codec.py depth DEPTH_FOLDER               the same at 35, 42 and 48 dB
    python benchmarks/codec.py efforts PHOTO_FOLDER             time and size by effort, beside AVIF at quality 15
    python benchmarks/codec.py lossless FOLDER                  max_error=0 beside PNG
    python benchmarks/codec.py kinds [LARGE_PHOTO]              small, noise, flat, line art, one row; time and memory

Peers are measured once for each image and kept in the system's temporary folder.
"""

import io
import resource
import sys
import tempfile
import time
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from skimage import data
from skimage.metrics import structural_similarity

import sspx
from sspx.apps import compression
from sspx.apps.compression.comparison import PEERS, peer_curve

RATES = (0.02, 0.04, 0.08, 0.12, 0.3, 0.8)
LAYERS = ("outlines", "quadratics", "residual")


def ssim(image, decoded):
    first, second = (x @ [0.299, 0.587, 0.114] if x.ndim == 3 else x.astype(float) for x in (image, decoded))
    return structural_similarity(first, second, data_range=255)


def peers_of(image):
    """Each peer's rows of (bytes, PSNR, SSIM)."""
    path = Path(tempfile.gettempdir()) / f"sspx-peer-curves-{zlib.crc32(image.tobytes())}.npz"
    if not path.exists():
        curves = {
            name: [(n, psnr, ssim(image, decoded)) for n, psnr, decoded in peer_curve(image, name)] for name in PEERS
        }
        np.savez(path, **curves)
    return dict(np.load(path))


def bytes_to_reach(score, curve, column):
    return np.exp(np.interp(score, np.maximum.accumulate(curve[:, column]), np.log(curve[:, 0]), np.nan, np.nan))


def measure(image, **target):
    """PSNR, each layer's share of the file, and the ratios to each peer by PSNR and then by SSIM."""
    file = compression.compress(image, **target)
    decoded, sizes = compression.decompress(file), compression.describe(file).sizes
    scores = sspx.metrics.psnr(image, decoded), ssim(image, decoded)
    assert len(file) <= target.get("max_bytes", np.inf) and scores[0] >= target.get("psnr", 0)
    curves = peers_of(image).values()
    ratios = [len(file) / bytes_to_reach(score, curve, 1 + k) for k, score in enumerate(scores) for curve in curves]
    return [scores[0], *(sizes.get(layer, 0) / len(file) for layer in LAYERS), *ratios]


def tabulate(images, targets):
    print("target, PSNR, shares of", LAYERS, "ratios to", list(PEERS), "by PSNR and by SSIM, worst ratio to AVIF")
    table = np.array([[measure(image, **target(image)) for image in images] for target in targets.values()])
    for name, rows in zip(targets, table, strict=True):
        figures = *rows[:, :4].mean(0), *np.exp(np.nanmean(np.log(rows[:, 4:]), 0)), np.nanmax(rows[:, 4])
        print(
            f"| {name} |",
            " | ".join(f"{figure:.2f}" for figure in figures),
            f"| ({np.isnan(rows[:, 4]).sum()} off AVIF's curve)",
        )
    return table


def curves(images, picture=None):
    table = tabulate(
        images, {rate: lambda image, rate=rate: {"max_bytes": int(rate * image[..., 0].size / 8)} for rate in RATES}
    )
    figure = Figure(figsize=(11, 4), layout="constrained")
    left, right = figure.subplots(1, 2, subplot_kw={"xscale": "log", "xlabel": "bits per pixel"})
    left.plot(RATES, table[..., 0].mean(1), "o-", label="sspx")
    for k, name in enumerate(PEERS):
        points = [
            (np.log(8 * (rows := peers_of(image)[name])[:, 0] / image[..., 0].size), rows[:, 1]) for image in images
        ]
        left.plot(
            RATES, np.mean([np.interp(np.log(RATES), *point, np.nan, np.nan) for point in points], 0), ".-", label=name
        )
        for column, style, score in ((4 + k, ".-", "PSNR"), (7 + k, ".:", "SSIM")):
            right.plot(
                RATES,
                np.exp(np.nanmean(np.log(table[..., column]), 1)),
                f"C{k + 1}{style}",
                label=f"{name}, equal {score}",
            )
    (
        left.set(ylabel="mean PSNR (dB)"),
        right.set(ylabel="our bytes / theirs", ylim=(0, 1.3)),
        right.axhline(1, color="grey"),
    )
    for axes in (left, right):
        axes.legend(ncols=1 if axes is left else 3, fontsize=8), axes.grid(alpha=0.3), axes.set_xticks(RATES, RATES)
    if picture:
        figure.savefig(picture, dpi=90)


def depth(images):
    tabulate(images, {level: lambda image, level=level: {"psnr": level} for level in (35, 42, 48)})


def saved(image, name, **options):
    file = io.BytesIO()
    Image.fromarray(image).save(file, name, **options)
    return file.getvalue()


def timed(call, rounds=1):
    """The least processor time of a call, and its result."""
    seconds = []
    for _ in range(rounds):
        start, result = time.process_time(), call()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def efforts(images):
    compression.compress(images[0][:99, :99], max_bytes=500, effort=compression.MAX_EFFORT)
    peer = [timed(partial(saved, image, "AVIF", quality=15, max_threads=1, **PEERS["AVIF"][0])) for image in images]
    reading = np.mean([timed(lambda file=file: np.asarray(Image.open(io.BytesIO(file))), 5)[0] for _, file in peer])
    print(f"AVIF: encode {np.mean([seconds for seconds, _ in peer]):.2f} s, decode {1e3 * reading:.1f} ms")
    for effort in range(compression.MAX_EFFORT + 1):
        rows = []
        for image, (_, theirs) in zip(images, peer, strict=True):
            writing, file = timed(partial(compression.compress, image, max_bytes=len(theirs), effort=effort))
            reading, decoded = timed(partial(compression.decompress, file), 5)
            rows.append(
                (
                    writing,
                    1e3 * reading,
                    len(file) / bytes_to_reach(sspx.metrics.psnr(image, decoded), peers_of(image)["AVIF"], 1),
                )
            )
        print("| {} | {:.2f} s | {:.0f} ms | {:.3f} |".format(effort, *np.mean(rows, 0)), flush=True)


def lossless(images):
    rows = []
    for image in images:
        writing, file = timed(partial(compression.compress, image, max_error=0))
        reading, decoded = timed(partial(compression.decompress, file))
        assert np.array_equal(decoded, image)
        rows.append((len(file) / len(saved(image, "PNG", optimize=True)), writing, reading))
    print("{:.2f} of PNG's bytes; encode {:.2f} s, decode {:.2f} s (medians)".format(*np.median(rows, 0)))


def kinds(large=None):
    rng = np.random.default_rng(0)
    images = {
        "64 x 64": data.astronaut()[::8, ::8],
        "photograph": data.astronaut(),
        "noise": rng.integers(0, 256, (512, 512, 3), np.uint8),
        "flat": np.full((512, 512, 3), 90, np.uint8),
        "line art": np.where(np.sin(np.hypot(*np.mgrid[:512, :512]) / 3) > 0.9, 0, 255).astype(np.uint8),
        "one row": data.astronaut().reshape(1, -1, 3),
    } | ({"large": sspx.read_image(large)} if large else {})
    compression.decompress(compression.compress(images["64 x 64"], quality=100))
    for name, image in images.items():
        for target in ({}, {"max_bytes": max(image.shape[0] * image.shape[1] // 80, 200)}):
            writing, file = timed(partial(compression.compress, image, **target))
            reading, decoded = timed(partial(compression.decompress, file))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            psnr = sspx.metrics.psnr(image, decoded)
            print(
                f"{name} {target}: {len(file):,} bytes, {psnr:.1f} dB, {writing:.2f} s, {reading:.3f} s, {peak:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    if command != "kinds":
        arguments[0] = [sspx.read_image(path) for path in sorted(Path(arguments[0]).glob("*.png"))]
    {"curves": curves, "depth": depth, "efforts": efforts, "lossless": lossless, "kinds": kinds}[command](*arguments)
