"""Supervoxels beside scikit-image's slic, tuned on each volume: wrong voxels, processor time and memory.

python benchmarks/volumes.py FOLDER
python benchmarks/volumes.py --large SCAN

The folder holds NAME.nii.gz and NAME-labels.nii.gz for each scan.
--large enlarges one to 512 × 512 × 300 and adds noise.
"""

import argparse
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.measure import label as pieces
from skimage.segmentation import slic

import sspx

VOXELS_PER_SUPERVOXEL = 1000
LARGE = (512, 512, 300)
METHODS = ("geodesic", "flic")


def measured(call):
    """The labels, the processor's seconds, and the peak bytes for each voxel."""
    tracemalloc.start()
    start = time.process_time()
    labels = call()
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return labels, seconds, peak / labels.size


def compare(scan, truth):
    volume, spacing = scan.samples[..., 0], np.divide(scan.spacing, min(scan.spacing))
    asked, runs = volume.size // VOXELS_PER_SUPERVOXEL, []
    peer = partial(slic, volume.astype(np.float32), asked, spacing=spacing, min_size_factor=0.2, channel_axis=None)
    for compactness, sigma in [(compactness, sigma) for compactness in (0.01, 0.03, 0.1) for sigma in (0, 0.7)]:
        labels, *costs = measured(partial(peer, compactness=compactness, sigma=sigma))
        runs.append((1 - sspx.metrics.achievable_accuracy(labels, truth), labels.max(), *costs))
    wrong, count, _, memory = min(runs)
    report("slic, tuned", count, wrong, min(run[2] for run in runs), memory)
    for method, n_segments in (("geodesic", count), ("geodesic", count // 2), ("flic", count)):
        call = partial(sspx.segment_volume, volume, n_segments, spacing=spacing, method=method)
        labels, *costs = min((measured(call) for _ in range(3)), key=lambda run: run[1])
        assert pieces(labels + 1, connectivity=1).max() == labels.max() + 1 == n_segments
        report(method, n_segments, 1 - sspx.metrics.achievable_accuracy(labels, truth), *costs)


def report(name, count, wrong, seconds, memory):
    print(f"{name:14}{count:7} supervoxels {wrong:7.2%} wrong {seconds:7.3f} s {memory:5.1f} bytes a voxel", flush=True)


def large(scan):
    factors = np.divide(LARGE, scan.shape)
    volume = ndimage.zoom(scan.samples[..., 0], factors, np.int16, order=1)
    volume += np.random.default_rng(0).integers(-20, 21, LARGE, np.int16)
    spacing = scan.spacing / factors
    for method in METHODS:
        sspx.segment_volume(volume[:40, :40, :40], 9, method=method)  # to compile
        for count in (2000, volume.size // VOXELS_PER_SUPERVOXEL):
            call = partial(sspx.segment_volume, volume, count, spacing=spacing, method=method)
            labels, seconds, memory = measured(call)
            assert labels.max() + 1 == count
            print(f"{method:14}{count:7} supervoxels {seconds:6.1f} s {memory:5.1f} bytes a voxel", flush=True)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("path", type=Path)
parser.add_argument("--large", action="store_true")
arguments = parser.parse_args()
if arguments.large:
    large(sspx.read_volume(arguments.path))
else:
    for path in sorted(arguments.path.glob("*-labels.nii.gz")):
        scan = sspx.read_volume(path.with_name(path.name.replace("-labels", "")))
        print(path.name.removesuffix("-labels.nii.gz"), scan.shape, scan.spacing)
        compare(scan, sspx.read_volume(path).samples[..., 0].astype(int))
