"""The lossy codec's sizes beside AVIF, JPEG XL and WebP, at equal PSNR and at equal SSIMULACRA2.

    python benchmarks/codec_sizes.py photographs FOLDER [PICTURE]
    python benchmarks/codec_sizes.py depth FOLDER

It needs the package ssimulacra2. Peers are measured once for each image and kept in the system's temporary folder.
"""

import io
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

import sspx
from sspx.apps import compression
from sspx.apps.compression.comparison import PEERS, run_peer

RATES = (0.04, 0.12, 0.3, 0.8, 1.6)  # bits per pixel
MEASURES = {"psnr": "PSNR", "looks": "SSIMULACRA2"}
NAMES = ("AVIF 4:4:4", "AVIF 4:2:0", "JPEG XL", "WebP")
QUALITIES = {1: (1, 12, 28, 45, 62, 78, 90, 97), 2: (1, 18, 40, 62), 4: (1, 30, 62)}  # by how far a picture is shrunk


def score(image, decoded, measure):
    if measure == "psnr":
        return sspx.metrics.psnr(image, decoded)
    files = io.BytesIO(), io.BytesIO()
    for pixels, file in zip((image, decoded), files, strict=True):
        Image.fromarray(pixels).save(file, "BMP")
    return compute_ssimulacra2(*files)


def peer_curves(image, name, measure):
    """Rows of (bytes, score) for each size at which the peer, tuned for the measure, codes the picture."""
    path = Path(tempfile.gettempdir(), f"sspx-{zlib.crc32(image.tobytes() + f'{name}{measure}'.encode())}.npz")
    if not path.exists():
        if name.startswith("AVIF"):
            name, PEERS["AVIF"][0]["subsampling"] = name.split()
        runs = [[run_peer(image, name, q, factor, measure) for q in QUALITIES[factor]] for factor in QUALITIES]
        np.savez(path, *([(run.n_bytes, score(image, run.decoded, measure)) for run in curve] for curve in runs))
    return list(np.load(path).values())


def bytes_to_reach(goal, curves):
    """The fewest on any curve. A curve's smallest file serves for all scores below its own."""
    logs = [np.interp(goal, np.maximum.accumulate(rows[:, 1]), np.log(rows[:, 0]), right=np.inf) for rows in curves]
    return np.exp(min(logs)) if min(logs) < np.inf else np.nan


def measure_file(image, measures, **options):
    """For each measure, the score and our bytes over each peer's; and the region layer's share of the bytes."""
    file = compression.compress(image, **options)
    decoded, sizes, figures = compression.decompress(file), compression.describe(file).sizes, []
    assert len(file) <= options.get("max_bytes", np.inf) and score(image, decoded, "psnr") >= options.get("psnr", 0)
    for measure in measures:
        ours = score(image, decoded, measure)
        figures.append([ours, *(len(file) / bytes_to_reach(ours, peer_curves(image, name, measure)) for name in NAMES)])
    return figures, (sizes.get("outlines", 0) + sizes.get("quadratics", 0)) / len(file)


def print_row(title, results):
    """Mean scores and geometric means of ratios, which it returns."""
    figures, shares = map(np.array, zip(*results, strict=True))
    means = np.column_stack([figures[..., 0].mean(0), np.exp(np.nanmean(np.log(figures[..., 1:]), 0))])
    cells = [f"{value:.2f}" if k else f"{value:.1f}" for row in means for k, value in enumerate(row)]
    left_out = np.isnan(figures).sum(0).ravel()
    remark = f" left out, as above the peer's curve: {left_out}" if left_out.any() else ""
    print(f"| {title} | {' | '.join(cells)} | {shares.mean():.0%} |{remark}", flush=True)
    return means


def photographs(images, picture=None):
    print(f"tune, bits per pixel; for {list(MEASURES.values())}, the score and ratios to {NAMES}; the regions' share")
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for k, (tune, axes) in enumerate(zip(MEASURES, figure.subplots(1, 2, sharey=True), strict=True)):
        means = []
        for rate in RATES:
            budgets = [int(rate * image[..., 0].size / 8) for image in images]
            results = [measure_file(x, MEASURES, tune=tune, max_bytes=n) for x, n in zip(images, budgets, strict=True)]
            means.append(print_row(f"{tune} | {rate}", results)[k, 1:])
        axes.semilogx(RATES, means, "o-", label=NAMES)
        axes.set(title=f'tune="{tune}", at equal {MEASURES[tune]}', xlabel="bits per pixel", ylim=(0, 1.25))
        axes.set_xticks(RATES, RATES), axes.minorticks_off(), axes.grid(alpha=0.3), axes.axhline(1, color="grey")
    figure.axes[0].set_ylabel("our bytes / theirs"), figure.axes[0].legend()
    if picture:
        figure.savefig(picture, dpi=90)


def depth(images):
    print(f"PSNR asked for and reached; ratios to {NAMES}; the regions' share")
    for level in (35, 42, 48):
        print_row(level, [measure_file(image, ["psnr"], psnr=level) for image in images])


if __name__ == "__main__":
    command, folder, *rest = sys.argv[1:]
    pictures = [sspx.read_image(path) for path in sorted(Path(folder).glob("*.png"))]
    {"photographs": photographs, "depth": depth}[command](pictures, *rest)
