"""Make the examples on which the codec's networks are trained, by coding the BSDS500 training images.

    python training/codec_examples.py BSDS500 EXAMPLES [--count 600] [--seed 0] [--synthetic 0.2]

Each run adds SEED.decisions.npz (every decision of the range coder, with its context) and SEED.pictures.npz (what the
restoration network sees, and what it should add) to the folder EXAMPLES. The examples depend on the current networks,
so the shipped ones come from a few rounds of making examples and training.

Photographs are resampled, which removes their JPEG blocking. Depth maps and drawings are made up from the human
segmentations and from random polygons.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import sspx
from sspx.apps.compression.encoder.lossy import LossyEncoder, RegionSettings
from sspx.apps.compression.encoder.planes import downsample, to_planes
from sspx.apps.compression.format.entropy.network import NETWORKS
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.header import Header
from sspx.apps.compression.format.lossy import _header
from sspx.apps.compression.format.picture import read_lossy
from sspx.apps.compression.format.restoration.inputs import N_INPUTS, fill_inputs

DECISIONS_PER_FILE = 25_000  # for each network, so that large files do not outweigh the small
TRACE_LENGTH = 3_000_000  # decisions recorded of each file


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def photograph(path: Path, scale: float, rng: np.random.Generator) -> np.ndarray:
    """A resampled crop, mirrored and recoloured at random."""
    picture = Image.open(path)
    pixels = np.asarray(picture.resize([round(side * scale) for side in picture.size], Image.Resampling.LANCZOS))
    height, width = (min(side // 8 * 8, 448) for side in pixels.shape[:2])
    top, left = rng.integers(len(pixels) - height + 1), rng.integers(pixels.shape[1] - width + 1)
    pixels = pixels[top : top + height, left : left + width][:, :: rng.choice([-1, 1])]
    if rng.random() < 0.2:
        pixels = pixels.swapaxes(0, 1)[..., rng.permutation(3)]
    return np.ascontiguousarray(pixels[..., 1:2] if rng.random() < 0.05 else pixels)


def shapes(truth: np.ndarray, zoom: int, rng: np.random.Generator) -> np.ndarray:
    """A human segmentation or a blank, enlarged, under random polygons, discs and strokes."""
    canvas = Image.fromarray((truth[:320, :320] * (rng.random() < 0.6)).astype(np.int32))
    canvas = canvas.resize((320 * zoom, 320 * zoom), Image.Resampling.NEAREST)
    draw = ImageDraw.Draw(canvas)
    for label in range(256, 256 + int(log_uniform(rng, 2, 50))):
        points = (rng.uniform(0, 320, 2) + rng.normal(0, log_uniform(rng, 4, 110), (rng.integers(3, 6), 2))) * zoom
        box = [*points.min(0), *points.max(0)]
        match rng.integers(8):
            case 0:
                draw.rectangle(box, label)
            case 1 | 2 | 3:
                draw.ellipse(box, label)
            case 4:
                draw.line(points.ravel().tolist(), label, int(zoom * log_uniform(rng, 1, 9)), "curve")
            case _:
                draw.polygon(points.ravel().tolist(), label)
    return np.asarray(canvas)


def smooth_noise(side: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit size on 320 x 320 pixels."""
    return np.asarray(
        Image.fromarray(rng.normal(size=(side, side)).astype(np.float32)).resize((320, 320), Image.Resampling.BICUBIC)
    )


def depth_map(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Curved surfaces with ragged edges, and holes along some of them, as a range sensor gives."""
    labels = shapes(truth, 1, rng)
    rows, cols = np.indices(labels.shape)
    jitter = log_uniform(rng, 0.05, 0.8)
    labels = labels[
        tuple(
            np.rint(axis + jitter * smooth_noise(rng.integers(40, 200), rng)).astype(int).clip(0, 319)
            for axis in (rows, cols)
        )
    ]
    surfaces = np.stack(
        [
            np.ones(labels.shape),
            smooth_noise(2, rng),
            smooth_noise(3, rng),
            smooth_noise(6, rng),
            smooth_noise(14, rng),
        ],
        -1,
    )
    amounts = rng.normal(size=(labels.max() + 1, 5)) * [35, 14, 7, 2.5, 0.7] * rng.uniform(0.2, 1.3)
    depth = 120 + (surfaces * amounts[labels]).sum(-1)
    near_edge = labels != np.roll(labels, rng.integers(1, 5), 1)
    depth[near_edge & (smooth_noise(12, rng) + 0.6 * smooth_noise(200, rng) > rng.uniform(0.8, 3))] = 0
    return depth.round().clip(0, 255).astype(np.uint8)[..., None]


def drawing(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flat colours from a small palette, usually with antialiased edges."""
    zoom = 1 if rng.random() < 0.25 else 3
    labels = shapes(truth, zoom, rng)
    palette = rng.integers(0, 256, (rng.integers(2, 12), 3), np.uint8)
    return np.asarray(Image.fromarray(rng.choice(palette, labels.max() + 1)[labels]).reduce(zoom))


def make_file(bsds: Path, name: str, synthetic: float, rng: np.random.Generator) -> tuple[np.ndarray, bytes]:
    """A picture, and a file made of it with random settings."""
    path = bsds / "images" / "train" / f"{name}.jpg"
    if rng.random() < synthetic:
        truth = sspx.read_ground_truth(bsds / "groundTruth" / "train" / f"{name}.mat")[0]
        is_depth = rng.random() < 0.6
        image, area = depth_map(truth, rng) if is_depth else drawing(truth, rng), 10
        rd_lambda, settings = log_uniform(rng, 15, 3000), RegionSettings(1, log_uniform(rng, 1, 5))
    else:
        rd_lambda = log_uniform(rng, 400, 10_000) if rng.random() < 0.6 else log_uniform(rng, 4, 600)
        scale = rng.uniform(0.85, 1.45) if rd_lambda > 400 else rng.uniform(0.55, 0.9)
        image, area, cell = photograph(path, scale, rng), 40, 1 + (rng.random() < min(rd_lambda / 4000, 0.7) + 0.1)
        settings = RegionSettings(cell, log_uniform(rng, 0.6, 1.5), 7 if cell == 1 else 3, is_photo=True)
        if rng.random() < (0.75 if rd_lambda < 200 else 0.12):
            settings = RegionSettings(4, np.inf)
    header = Header(image.shape, 0)
    return image, LossyEncoder(image, header, None, None, area, 1).encode(settings, rd_lambda, rd_lambda).data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("examples", type=Path)
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--synthetic", type=float, default=0.2, help="the fraction of depth maps and drawings")
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    names = sorted(path.stem for path in (args.bsds / "images" / "train").glob("*.jpg"))
    decisions, pictures = {name: [] for name in NETWORKS}, {}
    for index in range(args.count):
        image, data = make_file(args.bsds, names[index % len(names)], args.synthetic, rng)
        header, stream = _header(data, (image.shape[2], *image.shape[:2])), data[4:]
        reader = open_reader(stream, TRACE_LENGTH)
        planes, side = read_lossy(reader, header)
        inputs = np.empty((len(image) // 2, N_INPUTS, image.shape[1] // 2), np.float32)
        fill_inputs(planes, side, 0, 0, inputs, 0, inputs.shape[2])
        error = (to_planes(image, 255) - planes) / side.scale
        chroma = downsample(error[1:], 2) if len(error) > 1 else np.zeros_like(inputs[:, :2].swapaxes(0, 1))
        luma = [error[0, row::2, col::2] for row in (0, 1) for col in (0, 1)]
        pictures[str(index)] = np.concatenate([inputs.swapaxes(0, 1), luma, 2 * chroma]).astype(np.float16)
        trace = reader.trace[: reader.coder.n_traced]
        for network, name in enumerate(NETWORKS):
            decisions[name].append(trace[rng.permutation(np.flatnonzero(trace[:, -1] == network))[:DECISIONS_PER_FILE]])
    args.examples.mkdir(exist_ok=True)
    np.savez(
        args.examples / f"{args.seed}.decisions.npz", **{name: np.concatenate(rows) for name, rows in decisions.items()}
    )
    np.savez(args.examples / f"{args.seed}.pictures.npz", **pictures)


if __name__ == "__main__":
    main()
