"""Run the frozen backbone once over every training picture, and keep its tokens for subject_head.py.

    python training/saliency/examples.py DUTS_TR_FOLDER BSDS500_FOLDER CACHE_FOLDER

The cache takes 9 GB, on disk and then in memory.
"""

import argparse
import io
import multiprocessing
import pickle
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pictures
from PIL import Image

from sspx.apps.saliency.dinov2.backbone import patch_tokens
from sspx.apps.saliency.dinov2.prompts import CELL

# A few fixed grids, so that examples can be batched. Subjects are smaller in everyday pictures than in DUTS-TR, and
# coarse grids imitate that at half the cost.
COARSE_GRIDS = ((15, 21), (21, 15), (18, 18))
FINE_GRIDS = ((21, 29), (29, 21), (25, 25))
COUNTS = {"close": 5000, "pasted": 1800, "segments": 900, "drawing": 700, "studio": 500}  # beside all of DUTS-TR
TOKEN_STEP = 1 / 24  # tokens are standardised, and stored as bytes in steps of this much


class Example(NamedTuple):
    kind: str
    grid: tuple[int, int]
    offset: int  # of its first token in the cache
    image: bytes  # JPEG
    objects: bytes  # PNG


def draw(duts: Path, bsds: Path, kind: str, index: int, rng: np.random.Generator) -> pictures.Picture:
    if kind == "held out":
        return pictures.read_duts(pictures.duts_files(duts, held_out=True)[index])
    if kind == "whole":
        return pictures.read_duts(pictures.duts_files(duts)[index]).mirrored()
    if kind == "close":
        picture = pictures.read_duts(pictures.duts_files(duts)[2 * index % len(pictures.duts_files(duts))])
        return pictures.recoloured(pictures.close_up(picture, rng) if index % 2 else picture, rng)
    picture = pictures.random_picture(duts, bsds, kind, rng)
    return pictures.recoloured(picture, rng) if kind in ("segments", "pasted") else picture


def describe(duts: Path, bsds: Path, task: tuple[str, int]) -> tuple[Example, np.ndarray]:
    kind, index = task
    rng = np.random.default_rng([index, *kind.encode()])
    picture = draw(duts, bsds, kind, index, rng)
    grids = FINE_GRIDS if kind in ("close", "held out") else COARSE_GRIDS
    rows, cols = min(grids, key=lambda g: abs(np.log(g[0] * picture.image.width / (g[1] * picture.image.height))))
    picture = picture.view((CELL * cols, CELL * rows))
    image = pictures.encoded(picture.image, "JPEG", quality=95, subsampling=0)
    tokens = patch_tokens(np.asarray(Image.open(io.BytesIO(image))), (rows, cols))
    objects = pictures.encoded(picture.objects, "PNG", compress_level=1)
    return Example(kind, (rows, cols), 0, image, objects), tokens.reshape(rows * cols, -1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("duts", "bsds", "cache"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    counts = {"held out": len(pictures.duts_files(options.duts, True)), "whole": len(pictures.duts_files(options.duts))}
    tasks = [(kind, index) for kind, count in (COUNTS | counts).items() for index in range(count)]
    work = partial(describe, options.duts, options.bsds)
    sample = np.vstack([work(task)[1] for task in tasks[::400]])
    mean, deviation = sample.mean(0), sample.std(0)
    options.cache.mkdir(parents=True, exist_ok=True)
    examples, offset = [], 0
    with multiprocessing.Pool() as pool, (options.cache / "tokens.int8").open("wb") as file:
        for example, tokens in pool.imap(work, tasks, chunksize=4):
            np.rint((tokens - mean) / (deviation * TOKEN_STEP)).clip(-127, 127).astype(np.int8).tofile(file)
            examples.append(tuple(example._replace(offset=offset)))
            offset += len(tokens)
            if len(examples) % 1000 == 0:
                print(len(examples), "of", len(tasks), flush=True)
    (options.cache / "examples.pickle").write_bytes(pickle.dumps((examples, mean, deviation)))


if __name__ == "__main__":
    main()
