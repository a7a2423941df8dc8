"""How well labels stay on an object, how well they fit it, and how fast they come.

python benchmarks/video.py DAVIS_FOLDER

The folder holds one folder for each clip, with JPEG frames and PNG masks of the object.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from peers import best_seconds
from skimage.segmentation import slic

import sspx

COUNT = 600


def on_object(labels, mask):
    return np.unique(labels)[sspx.pool(mask, labels) > 0.5]


def overlap(labels, chosen, mask):
    found = np.isin(labels, chosen)
    return (found & mask).sum() / (found | mask).sum()


def fit(clip, masks):
    return np.mean([overlap(labels, on_object(labels, mask), mask) for labels, mask in zip(clip, masks, strict=True)])


def track(frames):
    return list(sspx.segment_video(frames, COUNT))


print(f"{'':14}{'propagated':>11}{'fit':>7}{'afresh':>8}{'frames/s':>10}{'slic':>6}")
for folder in sorted(path for path in Path(sys.argv[1]).iterdir() if path.is_dir()):
    frames = [sspx.read_image(path) for path in sorted(folder.glob("*.jpg"))]
    masks = [sspx.read_mask(path) for path in sorted(folder.glob("*.png"))]
    clip, afresh = track(frames), [sspx.segment(frame, COUNT) for frame in frames]
    chosen = on_object(clip[0], masks[0])
    propagated = np.mean([overlap(labels, chosen, mask) for labels, mask in zip(clip[1:], masks[1:], strict=True)])
    ours, theirs = len(frames) / best_seconds(partial(track, frames)), 1 / best_seconds(partial(slic, frames[0], COUNT))
    print(
        f"{folder.name:14}{propagated:11.3f}{fit(clip, masks):7.3f}{fit(afresh, masks):8.3f}{ours:10.0f}{theirs:6.1f}"
    )
