"""The codec's speed on one core.

python benchmarks/codec.py efforts PHOTO_FOLDER    time and score by tune and effort, beside AVIF at two qualities
python benchmarks/codec.py kinds [LARGE_PHOTO]     small, noise, flat, line art, one row; time and memory
"""

import io
import resource
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from codec_sizes import score
from PIL import Image
from skimage import data

import sspx
from sspx.apps import compression

AVIF_SETTINGS = {"psnr": (15, "psnr"), "looks": (55, "iq")}  # for each of our tunes, its quality and its own tune


def avif(image, quality, tune):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "AVIF", quality=quality, speed=4, max_threads=1, advanced={"tune": tune})
    return file.getvalue()


def timed(call, rounds=1):
    """The least processor time of a call, and its result."""
    seconds = []
    for _ in range(rounds):
        start, result = time.process_time(), call()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def efforts(images):
    def print_row(title, tune, encoders, decode):
        rows = []
        for image, encode in zip(images, encoders, strict=True):
            writing, file = timed(encode)
            reading, decoded = timed(partial(decode, file), 5)
            rows.append((len(file), score(image, decoded, tune), writing, 1e3 * reading))
        print(
            "| {} | {} | {:,.0f} | {:.2f} | {:.2f} s | {:.0f} ms |".format(tune, title, *np.mean(rows, 0)), flush=True
        )
        return [row[0] for row in rows]

    print("tune, effort, bytes, PSNR or SSIMULACRA2, encode, decode")
    for tune, settings in AVIF_SETTINGS.items():
        compression.compress(images[0][:99, :99], max_bytes=900, tune=tune, effort=compression.MAX_EFFORT)
        peers = [partial(avif, image, *settings) for image in images]
        sizes = print_row("AVIF", tune, peers, lambda file: np.asarray(Image.open(io.BytesIO(file))))
        for effort in range(compression.MAX_EFFORT + 1):
            compress = partial(compression.compress, tune=tune, effort=effort)
            ours = [partial(compress, image, max_bytes=size) for image, size in zip(images, sizes, strict=True)]
            print_row(effort, tune, ours, compression.decompress)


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
    for target in ({"quality": 100}, {"max_bytes": 400}, {"psnr": 25}):  # loads the kernels
        compression.compress(images["photograph"][::3, ::3], **target)
    for name, image in images.items():
        for target in ({}, {"max_bytes": max(image.shape[0] * image.shape[1] // 80, 200)}):
            writing, file = timed(partial(compression.compress, image, **target))
            reading, decoded = timed(partial(compression.decompress, file), 3)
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
    {"efforts": efforts, "kinds": kinds}[command](*arguments)
