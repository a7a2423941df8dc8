"""Seconds and peak memory of every public function on easy, large and awkward images.

python benchmarks/everything.py LARGE_PHOTO [FUNCTION ...]

Memory is what NumPy and Python allocate beyond the arguments, in bytes per pixel.
"""

import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from skimage import data

import sspx
from sspx.apps import closure, compression, saliency

rows, cols = np.mgrid[:1000, :1000]
IMAGES = {
    "64×64": data.coffee()[100:164, 200:264],
    "photograph": data.coffee(),
    "large": sspx.read_image(sys.argv[1]),
    "noise, 1 MP": np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), dtype=np.uint8),
    "flat, 1 MP": np.full((1000, 1000, 3), 99, np.uint8),
    "lines, 1 MP": np.dstack([np.uint8(255) * ((np.hypot(rows, cols) % 23 > 1.5) & (cols % 57 > 0))] * 3),
    "1×100,000": np.resize(data.coffee(), (1, 100_000, 3)),
}


def calls(image, folder):
    count = max(20, image[..., 0].size // 2000)
    labels = sspx.segment(image, count, method="flic")
    files = {}
    return {
        **{
            m: lambda m=m: sspx.segment(image, count, method=m)
            for m in ("geodesic", "flic", "geodesic-paper", "flic-paper")
        },
        "learned": lambda: sspx.segment(image, count, edges="learned"),
        "segment_nested": lambda: sspx.segment_nested(image, (count // 4, count // 2, count)),
        "segment_video": lambda: list(sspx.segment_video([image, image], count)),
        "edge_map": lambda: sspx.edge_map(image),
        "density": lambda: sspx.density(image),
        "to_lab": lambda: sspx.to_lab(image),
        "measure_regions": lambda: sspx.measure_regions(image, labels),
        "adjacency_graph": lambda: sspx.adjacency_graph(image, labels),
        "pool+paint": lambda: sspx.paint(sspx.pool(image, labels).astype(np.uint8), labels),
        "achievable_accuracy": lambda: sspx.metrics.achievable_accuracy(labels, labels // 9),
        "boundary_recall": lambda: sspx.metrics.boundary_recall(labels, labels // 9),
        "explained_variation": lambda: sspx.metrics.explained_variation(image, labels),
        "draw_boundaries": lambda: sspx.plots.draw_boundaries(image, labels),
        "write_image": lambda: sspx.write_image(folder / "image.png", image),
        "read_image": lambda: sspx.read_image(folder / "image.png"),
        "approximate": lambda: compression.approximate(image, labels),
        "compress": lambda: files.update(data=compression.compress(image, max_bytes=200 + image[..., 0].size // 100)),
        "decompress": lambda: compression.decompress(files["data"]),
        "gbvs": lambda: saliency.gbvs(image),
        "objects": lambda: saliency.objects(image),
        "saliency.segment": lambda: saliency.segment(image, count),
        "extract": lambda: [figure.mask for figure in closure.extract(image)[:1]],
    }


def measure(call, pixels):
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    if pixels < 10**6 or seconds > 5:  # fixed costs swamp the figure, or a second run is too slow
        return f"{seconds:9.3f}     "
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:9.3f}{peak / pixels:5.0f}"


warnings.simplefilter("ignore", closure.NoFigureWarning)
with tempfile.TemporaryDirectory() as scratch:
    tables = [(calls(image, Path(scratch)), image[..., 0].size) for image in IMAGES.values()]
    print(f"{'seconds, bytes/px':20}" + "".join(f"{name:>14}" for name in IMAGES))
    for name in sys.argv[2:] or tables[0][0]:
        cells = []
        for table, pixels in tables:
            if name in ("read_image", "decompress"):
                table["write_image" if name == "read_image" else "compress"]()
            if pixels < 10**6:
                table[name]()  # compile
            cells.append(measure(table[name], pixels))
        print(f"{name:20}" + "".join(cells), flush=True)
