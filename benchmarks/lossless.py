"""Lossless files beside JPEG XL, WebP and PNG, on one core.

    python benchmarks/lossless.py FOLDER...

Each folder gives one row of the table in docs/compression.md. It holds PNG files, or the .mat files of BSDS500's human
segmentations, of which the first person's is taken as a class map.
"""

import sys
import time
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np

from sspx import read_ground_truth, read_image
from sspx.apps.compression import compress, decompress

MAX_CLASS_MAPS = 20


def read_folder(folder):
    classes = [read_ground_truth(path)[0].astype(np.uint8) for path in sorted(folder.glob("*.mat"))[:MAX_CLASS_MAPS]]
    return classes or [np.ascontiguousarray(read_image(path)) for path in sorted(folder.glob("*.png"))]


def webp_size(image):
    """WebP holds only 8-bit colour."""
    if image.dtype != np.uint8:
        return np.nan
    return len(imagecodecs.webp_encode(image if image.ndim == 3 else np.dstack([image] * 3), lossless=True, method=6))


def measure(image):
    """Our bytes over each peer's, and the seconds that we and JPEG XL take each way."""
    seconds = []

    def timed(function, argument):
        start, result = time.process_time(), function(argument)
        seconds.append(time.process_time() - start)
        return result

    ours = timed(partial(compress, max_error=0), image)
    assert np.array_equal(timed(decompress, ours), image)
    jpeg_xl = timed(partial(imagecodecs.jpegxl_encode, lossless=True, effort=7, numthreads=1), image)
    timed(partial(imagecodecs.jpegxl_decode, numthreads=1), jpeg_xl)
    peers = len(jpeg_xl), webp_size(image), len(imagecodecs.png_encode(image, level=9))
    return len(ours) / np.array([*peers, np.nanmin(peers)]), seconds


if __name__ == "__main__":
    decompress(compress(np.eye(64, dtype=np.uint8), max_error=0))  # compiles the kernels
    print("| pictures | / JPEG XL | / WebP | / PNG | worst / the best of them | encode, decode | JPEG XL's |")
    for folder in map(Path, sys.argv[1:]):
        images = read_folder(folder)
        ratios, seconds = map(np.array, zip(*map(measure, images), strict=True))
        sizes = " | ".join(f"{ratio:.2f}" for ratio in (*np.exp(np.log(ratios[:, :3]).mean(0)), ratios[:, 3].max()))
        per_megapixel = 1e6 * seconds.sum(0) / sum(image.shape[0] * image.shape[1] for image in images)
        times = "{:.2f}, {:.2f} | {:.2f}, {:.2f}".format(*per_megapixel)
        print(f"| {len(images)} of {folder.name} | {sizes} | {times} |", flush=True)
