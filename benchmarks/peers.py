"""The methods that the engine's benchmarks compare, each a function of an RGB image and a count; and a stopwatch."""

import time
from functools import partial
from importlib.util import find_spec

from skimage.segmentation import slic

import sspx


def fast_slic(image, count):
    from fast_slic.avx2 import SlicAvx2

    return SlicAvx2(num_components=count, num_threads=1).iterate(image)


def opencv_seeds(image, count):
    import cv2

    seeds = cv2.ximgproc.createSuperpixelSEEDS(*image.shape[1::-1], 3, count, 4)
    seeds.iterate(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), 4)
    return seeds.getLabels()


def opencv_slic(image, count):
    import cv2

    size = round((image.shape[0] * image.shape[1] / count) ** 0.5)
    found = cv2.ximgproc.createSuperpixelSLIC(cv2.cvtColor(image, cv2.COLOR_RGB2Lab), cv2.ximgproc.SLIC, size, 20)
    found.iterate(10)
    found.enforceLabelConnectivity()
    return found.getLabels()


OURS = {"geodesic, learned": partial(sspx.segment, edges="learned")} | {
    name: partial(sspx.segment, method=name) for name in ("geodesic", "flic", "geodesic-paper", "flic-paper")
}
PEERS = {"scikit-image slic": slic, "scikit-image slic, tuned": partial(slic, sigma=1, min_size_factor=0.2)}
if find_spec("fast_slic"):
    PEERS["fast-slic"] = fast_slic
if find_spec("cv2") and hasattr(opencv := __import__("cv2"), "ximgproc"):  # in opencv-contrib-python-headless
    opencv.setNumThreads(1)
    PEERS |= {"OpenCV SLIC": opencv_slic, "OpenCV SEEDS": opencv_seeds}


def best_seconds(call, patience=0.3):
    """The best time of as many calls as fit in `patience` seconds, one at least."""
    times = []
    while sum(times) < patience:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
