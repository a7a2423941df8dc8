"""Make the examples on which the lossy codec's networks are trained.

    python training/codec/examples.py EXAMPLES FOLDER [FOLDER ...] [--count 600] [--seed 0]

The FOLDERs hold photographs as PNG. Each run adds to the folder EXAMPLES the file SEED.decisions.npz (every decision
of the range coder, with its context), and SEED.psnr.npz and SEED.looks.npz (what a restoration network sees, and the
original). The examples depend on the current networks, so the shipped ones come from a few rounds of making examples
and training.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from pictures import SIDE, depth_map, drawing, log_uniform, photograph, shapes, smooth_noise
from PIL import Image

import sspx
from sspx.apps.compression.encoder.colour import to_planes
from sspx.apps.compression.encoder.lossy import LossyEncoder
from sspx.apps.compression.encoder.picture import COARSEST_FOR_LOOKS
from sspx.apps.compression.encoder.regions.choice import RegionSettings
from sspx.apps.compression.encoder.regions.labels import connected_regions
from sspx.apps.compression.encoder.regions.layer import write_outlines
from sspx.apps.compression.encoder.strategy import NO_OUTLINES, PRESETS
from sspx.apps.compression.encoder.writer import finish, open_writer
from sspx.apps.compression.format.entropy.network import NETWORKS
from sspx.apps.compression.format.entropy.reader import Reader, open_reader
from sspx.apps.compression.format.lossy import paint_layers, read_layers
from sspx.apps.compression.format.lossy_header import partition_header, split_lossy_stream
from sspx.apps.compression.format.regions.outlines import read_outlines
from sspx.apps.compression.format.restoration.inputs import gather_inputs, side_information
from sspx.apps.compression.format.restoration.network import INPUT_BITS

DECISIONS_PER_STREAM = 30_000  # for each network, so that large streams do not outweigh the small
TRACE_LENGTH = 2_000_000  # decisions recorded of each stream
PLANE_UNIT = 64  # planes are stored as int16, times this


def make_stream(path: Path, for_looks: bool, rng: np.random.Generator) -> tuple[np.ndarray, bytes]:
    """Samples, and a stream made of them with random settings."""
    kind, factor, regions, weights = rng.random(), 2 if for_looks else 1, None, None
    is_low_rate = rng.random() < (0.3 if for_looks else 0.7)
    finest, coarsest = (1, 1.3 * COARSEST_FOR_LOOKS) if for_looks else (6, 6000)
    rd_lambda = log_uniform(rng, 200, coarsest) if is_low_rate else log_uniform(rng, finest, 200)
    if kind < 0.13:
        image = (drawing if for_looks or rng.random() < 0.3 else depth_map)(path, rng)
        rd_lambda, settings = log_uniform(rng, 8, coarsest / 2), RegionSettings(1, factor * log_uniform(rng, 1, 4))
    else:
        image, cell = photograph(path, rng, SIDE), 2 if for_looks or rng.random() < 0.25 + rd_lambda / 4000 else 1
        settings = RegionSettings(cell, factor * log_uniform(rng, 0.8, 1.25), 3 - cell, is_photo=True)
        if rng.random() < (0.08 if is_low_rate else 0.9 if for_looks else 0.6):
            settings = NO_OUTLINES
        if kind > 0.98:
            regions, settings = (
                connected_regions(sspx.segment(image, int(log_uniform(rng, 20, 600)))),
                RegionSettings(1, 1),
            )
        elif kind > 0.9 and not for_looks:  # a preview
            image, rd_lambda = np.atleast_3d(Image.fromarray(image.squeeze()).reduce(8)), log_uniform(rng, 1000, 30_000)
        elif kind > 0.87:  # saliency
            weights = 2 ** (1.5 * smooth_noise(4, rng).clip(-1, 1) - 1.5)
    samples = np.moveaxis(image, 2, 0).astype(np.float32, order="C")
    encoder = LossyEncoder(samples, weights, for_looks, regions, PRESETS[1])
    for _ in range(rng.integers(1, 3) if for_looks else 0):
        encoder.weigh(rd_lambda)
        encoder.draft(NO_OUTLINES, rd_lambda)
    encoder.weigh(rd_lambda)
    margin = 0.3 * (rng.random() < (0.1 if for_looks else 0.8))
    return samples, encoder.encode(settings, rd_lambda, rd_lambda, margin).data


def trace_partition(path: Path, rng: np.random.Generator) -> Reader:
    """A reader that has read the outlines of a class map, as lossless files hold them."""
    zoom = int(rng.choice([1, 3]))
    labels, writer, header = (
        shapes(path, zoom, rng)[::zoom, ::zoom],
        open_writer(SIDE**2),
        partition_header((SIDE, SIDE)),
    )
    if rng.random() < 0.6:  # outlines drawn by hand wander
        moved = [
            axis + rng.uniform(0.3, 3) * smooth_noise(rng.integers(12, 60), rng) for axis in np.indices(labels.shape)
        ]
        labels = labels[tuple(np.rint(moved).astype(int).clip(0, SIDE - 1))]
    write_outlines(writer, header, labels)
    read_outlines(reader := open_reader(finish(writer), TRACE_LENGTH), header)
    return reader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, paths = np.random.default_rng(args.seed), sorted(path for one in args.folders for path in one.glob("*.png"))
    odds = np.sqrt([Image.open(path).width * Image.open(path).height for path in paths])
    decisions, pictures = defaultdict(list), {"psnr": [], "looks": []}
    for path in rng.choice(paths, args.count, p=odds / odds.sum()):
        if rng.random() < 0.05:
            reader = trace_partition(path, rng)
        else:
            tune = rng.choice(list(pictures))
            samples, stream = make_stream(path, tune == "looks", rng)
            header, coded = split_lossy_stream(stream, samples.shape)
            layers = read_layers(reader := open_reader(coded, TRACE_LENGTH), header)
            planes, side = paint_layers(header, layers), side_information(header, *layers)
            if header.shape == (SIDE, SIDE):
                inputs = gather_inputs(planes, side, -1, -1, (SIDE // 2 + 2,) * 2) * 2**INPUT_BITS
                both = np.zeros((2, 3, SIDE, SIDE), np.int16)
                both[:, : len(planes)] = np.rint(
                    np.stack([planes, to_planes(samples, header.is_perceptual)]) * PLANE_UNIT
                )
                pictures[tune].append((inputs.round().clip(-32767, 32767).astype(np.int16), both, side.scale))
        trace = reader.trace[: reader.coder.n_traced]
        for key, name in enumerate(NETWORKS):
            decisions[name].append(trace[rng.permutation(np.flatnonzero(trace[:, -1] == key))[:DECISIONS_PER_STREAM]])
    args.examples.mkdir(exist_ok=True)
    np.savez(
        args.examples / f"{args.seed}.decisions.npz", **{name: np.vstack(rows) for name, rows in decisions.items()}
    )
    for tune, rows in pictures.items():
        inputs, planes, scales = zip(*rows, strict=True)
        np.savez(args.examples / f"{args.seed}.{tune}.npz", inputs=inputs, planes=planes, scales=scales)


if __name__ == "__main__":
    main()
