"""Time of the public functions on photographs and on awkward images, and their peak memory.

python benchmarks/everything.py LARGE_PHOTO [FUNCTION ...]

Memory is what NumPy and Python allocate beyond the arguments, on the large photograph.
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
PHOTOGRAPHS = {
    "64×64": data.coffee()[100:164, 200:264],
    "600×400": data.coffee(),
    "large": sspx.read_image(sys.argv[1]),
}
AWKWARD = {
    "noise, 1 MP": np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), dtype=np.uint8),
    "flat, 1 MP": np.full((1000, 1000, 3), 99, np.uint8),
    "lines, 1 MP": np.dstack([np.uint8(255) * ((np.hypot(rows, cols) % 23 > 1.5) & (cols % 57 > 0))] * 3),
    "1×100,000": np.resize(data.coffee(), (1, 100_000, 3)),
}
# speed.py, codec.py, saliency.py and closure.py time these on photographs.
TIMED_ELSEWHERE = {
    *("geodesic", "learned", "flic", "geodesic-paper", "flic-paper", "compress", "decompress"),
    *("fixations", "gbvs", "objects", "saliency.segment", "extract"),
}
TOO_SLOW_TO_TRACE = {"geodesic-paper", "compress"}


def calls(image, folder):
    count = max(20, image[..., 0].size // 2000)
    labels = sspx.segment(image, count, method="flic")
    files, coarser, marks = {}, labels // 9, np.where(labels % 7, 0, 1 + labels % 2)
    figure = closure.Figure.from_alpha(coarser % 2 == 0)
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
        "pool, median": lambda: sspx.pool(image, labels, reduce="median"),
        "region_table": lambda: sspx.region_table(image, labels),
        "trace_polygons": lambda: sspx.trace_polygons(labels),
        "write_geojson": lambda: sspx.write_geojson(folder / "outlines.geojson", labels, tolerance=1),
        "propagate": lambda: sspx.propagate(image, marks),
        "achievable_accuracy": lambda: sspx.metrics.achievable_accuracy(labels, coarser),
        "undersegmentation": lambda: sspx.metrics.undersegmentation_error(labels, coarser),
        "boundary_recall": lambda: sspx.metrics.boundary_recall(labels, coarser),
        "compactness": lambda: sspx.metrics.compactness(labels),
        "psnr": lambda: sspx.metrics.psnr(image, image[::-1]),
        "explained_variation": lambda: sspx.metrics.explained_variation(image, labels),
        "draw_boundaries": lambda: sspx.plots.draw_boundaries(image, labels),
        "draw_mean_colours": lambda: sspx.plots.draw_mean_colours(image, labels),
        "write_labels": lambda: sspx.write_labels(folder / "labels.tif", labels),
        "read_labels": lambda: sspx.read_labels(folder / "labels.tif"),
        "write_image": lambda: sspx.write_image(folder / "image.png", image),
        "read_image": lambda: sspx.read_image(folder / "image.png"),
        "approximate": lambda: compression.approximate(image, labels),
        "compress": lambda: files.update(data=compression.compress(image, max_bytes=200 + image[..., 0].size // 100)),
        "decompress": lambda: compression.decompress(files["data"]),
        "fixations": lambda: saliency.fixations(image),
        "gbvs": lambda: saliency.gbvs(image),
        "objects": lambda: saliency.objects(image),
        "saliency.segment": lambda: saliency.segment(image, count),
        "extract": lambda: [figure.mask for figure in closure.extract(image)[:1]],
        "cutout": lambda: closure.cutout(image, figure),
        "to_svg": lambda: closure.to_svg([closure.Figure.from_alpha(figure.mask)]),
    }


def prepared(table, name):
    """A function's call, with the file that it reads already written."""
    if writer := {"read_image": "write_image", "read_labels": "write_labels", "decompress": "compress"}.get(name):
        table[writer]()
    return table[name]


def milliseconds(call, image):
    if image[..., 0].size < 10**6:
        call()  # compile
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def bytes_per_pixel(call, image):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / image[..., 0].size


def report(title, images, measure, names, tables):
    print(f"\n{title:20}" + "".join(f"{kind:>14}" for kind in images))
    for name in names:
        values = [measure(prepared(tables[kind], name), image) for kind, image in images.items()]
        print(f"{name:20}" + "".join(f"{value:14,.1f}" for value in values), flush=True)


warnings.simplefilter("ignore", closure.NoFigureWarning)
with tempfile.TemporaryDirectory() as scratch:
    tables = {kind: calls(image, Path(scratch)) for kind, image in (PHOTOGRAPHS | AWKWARD).items()}
    names = sys.argv[2:] or list(tables["large"])
    for name in names:
        prepared(tables["600×400"], name)()  # compile
    report("ms on photographs", PHOTOGRAPHS, milliseconds, [n for n in names if n not in TIMED_ELSEWHERE], tables)
    report("ms, awkward images", AWKWARD, milliseconds, names, tables)
    traced = [name for name in names if name not in TOO_SLOW_TO_TRACE]
    report("bytes per pixel", {"large": PHOTOGRAPHS["large"]}, bytes_per_pixel, traced, tables)
