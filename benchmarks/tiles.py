"""Time and peak memory of `sspx tiles` on a huge mosaic, and its accuracy and seams beside the untiled result.

python benchmarks/tiles.py cost [MEGAPIXELS [METHOD [JOBS [tif]]]]
python benchmarks/tiles.py quality BSDS_FOLDER
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import rasterio
import skimage.data
import tifffile
import zarr
from skimage.measure import label

import sspx

PIXELS_PER_SEGMENT = 1000


def cost(megapixels: str = "400", method: str = "geodesic", jobs: str = "1", output: str = "zarr") -> None:
    """Segment a tiled, compressed TIFF of mirrored photographs in a process of its own. "tif" adds the table."""
    side = round(1000 * float(megapixels) ** 0.5)
    count = side**2 // PIXELS_PER_SEGMENT
    photos = [getattr(skimage.data, name)()[:300, :400] for name in ("astronaut", "chelsea", "coffee", "rocket")]
    pattern = np.pad(
        np.vstack([np.hstack(photos[:2]), np.hstack(photos[2:])]), ((0, 600), (0, 800), (0, 0)), "symmetric"
    )
    span = np.arange(512)
    tiles = (
        pattern.take(top + span, 0, mode="wrap").take(left + span, 1, mode="wrap")
        for top in range(0, side, 512)
        for left in range(0, side, 512)
    )
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder, "mosaic.tif")
        tifffile.imwrite(image, tiles, shape=(side, side, 3), dtype="uint8", tile=(512, 512), compression="jpeg")
        command = [
            sys.executable,
            "-m",
            "sspx.apps.cli",
            "tiles",
            image,
            "-n",
            str(count),
            "--method",
            method,
            "-j",
            jobs,
        ]
        if output == "tif":
            command += ["-o", Path(folder, "labels.tif"), "--regions", Path(folder, "regions.csv")]
        start = time.perf_counter()
        with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as process:
            record = json.loads(process.stdout.read())
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - start
        areas = sum(np.bincount(part.ravel(), minlength=count) for part in parts_of(record["outputs"]["labels"], side))
        if output == "tif":
            assert np.array_equal(areas, np.loadtxt(record["outputs"]["regions"], delimiter=",", skiprows=1, usecols=1))
    assert areas.all() and areas.sum() == side**2
    print(
        f"{side**2 / 1e6:.0f} megapixels, {count:,} superpixels, {method}, {jobs} jobs: {seconds:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of processor time, peak {usage.ru_maxrss / 1e6:.2f} GB"
    )


def parts_of(path: str, side: int):
    """The labels, a band of rows at a time."""
    if path.endswith(".zarr"):
        labels = zarr.open_array(path)
        yield from (labels[row : row + labels.chunks[0]] for row in range(0, side, labels.chunks[0]))
    else:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path) as file:  # it has no georeference
            yield from (file.read(1, window=((row, min(row + 512, side)), (0, side))) for row in range(0, side, 512))


def quality(bsds: str) -> None:
    """Thirty validation images side by side, cut into tiles whose edges fall inside the images."""
    files = [f for f in sorted(Path(bsds, "images/val").glob("*.jpg")) if len(sspx.read_image(f)) == 321][:30]
    truths = [sspx.read_ground_truth(Path(bsds, "groundTruth/val", f"{f.stem}.mat"))[0] for f in files]
    image, truth = (
        np.vstack([np.hstack(parts[row : row + 5]) for row in range(0, 30, 5)])
        for parts in ([sspx.read_image(f) for f in files], [t + 1000 * i for i, t in enumerate(truths)])
    )
    for method in ("geodesic", "flic"):
        with tempfile.TemporaryDirectory() as folder:
            stored = sspx.segment_tiled(image, 12_000, Path(folder, "a.zarr"), tile_size=300, method=method)
            tiled, (height, width) = stored[:], stored.chunks
        assert label(tiled + 1, connectivity=1).max() == len(np.unique(tiled)) == 12_000
        for name, labels in {"tiled": tiled, "whole": sspx.segment(image, 12_000, method=method)}.items():
            down, across = np.diff(labels, axis=0) != 0, np.diff(labels, axis=1) != 0
            on_edges = np.r_[down[height - 1 :: height].ravel(), across[:, width - 1 :: width].ravel()].mean()
            print(
                f"{method:9}{name}: ASA {sspx.metrics.achievable_accuracy(labels, truth):.4f}, borders on "
                f"{on_edges:.1%} of the tiles' edges and {(down.mean() + across.mean()) / 2:.1%} of all"
            )


if __name__ == "__main__":
    {"cost": cost, "quality": quality}[sys.argv[1]](*sys.argv[2:])
