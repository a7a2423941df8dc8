"""The engine's time against size, count, workers and kind of input.

python benchmarks/speed.py BSDS_FOLDER LARGE_PHOTO
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from peers import OURS, PEERS, best_seconds
from PIL import Image

import sspx

photos = [sspx.read_image(path) for path in sorted(Path(sys.argv[1], "images/val").glob("*.jpg"))[5::20]]
large = sspx.read_image(sys.argv[2])
full_hd = np.array(Image.fromarray(large).resize((1920, 1080), Image.LANCZOS))
ROUNDS = 2
FAST = {name: OURS[name] for name in ("flic", "geodesic", "geodesic, learned")}
SIZES = {
    "32×32, 75": ([sspx.resize(photo[:320, :320], (32, 32)) for photo in photos], 75),
    "128×128, 75": ([photo[100:228, 100:228].copy() for photo in photos], 75),
    "481×321, 400": (photos, 400),
    "1920×1080, 2000": ([full_hd], 2000),
    f"{large.size / 3e6:.0f} MP, 10000": ([large], 10_000),
}


def milliseconds(method, images, count, **options):
    method(images[0][:64, :64].copy(), 9)  # compile
    return 1e3 * np.mean(
        [best_seconds(partial(method, image, count, **options), 0.1 + image.size / 4e7) for image in images]
    )


def best_of_rounds(measure):
    """The machine's speed drifts, so a whole table is measured several times, and each cell keeps its least time."""
    rounds = [measure() for _ in range(ROUNDS)]
    return {name: np.min([rows[name] for rows in rounds], axis=0) for name in rounds[0]}


def table(title, columns, rows):
    print(f"\n{title:26}" + "".join(f"{column:>17}" for column in columns))
    for name, values in rows.items():
        print(f"{name:26}" + "".join(f"{value:17.2f}" for value in values), flush=True)


for method in OURS.values():
    assert len(np.unique(method(photos[0], 400))) == 400

methods = {name: method for name, method in (OURS | PEERS).items() if "tuned" not in name}
columns = [
    best_of_rounds(lambda size=size: {name: milliseconds(method, *size) for name, method in methods.items()})
    for size in SIZES.values()
]
table("ms by size and count", SIZES, {name: [column[name] for column in columns] for name in methods})

counts, disc = (100, 1000, 10_000, 100_000), np.hypot(*np.mgrid[-540:540, -960:960]) < 900
rows = best_of_rounds(lambda: {name: [milliseconds(FAST[name], [full_hd], n) for n in counts] for name in FAST})
table("ms by count, 1920×1080", counts, rows)

rows = best_of_rounds(
    lambda: {name: [milliseconds(FAST[name], [large], 10_000, workers=workers) for workers in (1, 2)] for name in FAST}
)
table("large, 10000", ["gain of 2 workers"], {name: [one / two] for name, (one, two) in rows.items()})

KINDS = {
    "RGB": (full_hd, {}),
    "masked": (full_hd, {"mask": disc}),
    "grey": (full_hd[..., 1].copy(), {}),
    "RGBA": (np.dstack([full_hd, disc * np.uint8(255)]), {}),
    "float32": (full_hd / np.float32(255), {}),
    "30 bands, uint16": (np.tile(full_hd, 10) * np.uint16(16), {}),
}
rows = best_of_rounds(
    lambda: {
        name: [milliseconds(OURS[name], [image], 2000, **options) for image, options in KINDS.values()]
        for name in ("flic", "geodesic")
    }
)
table("time relative to RGB", KINDS, {name: times / times[0] for name, times in rows.items()})

nested = best_seconds(lambda: sspx.segment_nested(photos[0], (50, 100, 200, 400)))
print(f"\nFour nested counts take {nested / best_seconds(lambda: sspx.segment(photos[0], 400)):.2f} times one.")
