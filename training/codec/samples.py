"""Train the two probability networks of lossless and near-lossless samples.

    python training/codec/samples.py PHOTOGRAPHS... [--count 1000] [--steps 18000] [--seed 0] [--from-scratch]

PHOTOGRAPHS are folders of PNG files: CID22's training set and CLIC 2025's validation set. The other pictures are
generated. Which candidates are offered depends a little on the networks, so the shipped ones come from a short run from
scratch and then a long one. The result replaces samples-2.npz, which is part of the file format.
"""

import argparse
import io
from functools import cache, partial
from pathlib import Path

import numpy as np
import screens
import torch
from pictures import log_uniform
from PIL import Image
from priors import ProbabilityNetwork, train
from screens import Photograph, Rng

from sspx.apps.compression.encoder.samples.forms import write_plain
from sspx.apps.compression.encoder.samples.stream import plan_attempts, run_attempt
from sspx.apps.compression.encoder.samples.survey import survey_samples
from sspx.apps.compression.format.entropy.network import N_OUTPUTS, NETWORKS
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.samples.candidates import CANDIDATE_FEATURES
from sspx.apps.compression.format.samples.levels import LEVEL_FEATURES
from sspx.apps.compression.format.samples.pixels import SAMPLE_WEIGHTS
from sspx.apps.compression.format.samples.stream import read_form

# name: its features, its hidden units, and how fast its last layer adapts to the file
SETTINGS = {"samples": (LEVEL_FEATURES.itemsize // 2, 128, 4), "copies": (CANDIDATE_FEATURES.itemsize // 2, 64, 8)}
DECISIONS_PER_FILE = 14_000  # for each network, so that large files do not outweigh the small
TRACE_LENGTH = 1_500_000  # decisions recorded of each file


def photographs(files: list[Path], rng: Rng) -> Photograph:
    """A source of random crops, mirrored at random."""
    read = cache(lambda file: np.asarray(Image.open(file).convert("RGB")))

    def crop(height: int, width: int) -> np.ndarray:
        pixels = read(files[rng.integers(len(files))])[:, :: rng.choice([-1, 1])]
        top, left = rng.integers(len(pixels) - height + 1), rng.integers(pixels.shape[1] - width + 1)
        return pixels[top : top + height, left : left + width]

    return crop


def natural_picture(rng: Rng, photograph: Photograph) -> np.ndarray:
    """A photograph: as it is, or with a sensor's noise, or grey, or in a palette, or as deep bands."""
    pixels = photograph(80, 384)
    match rng.integers(16):
        case 0 | 1:
            noise = rng.normal(size=pixels.shape) + rng.uniform(0, 2) * rng.normal(size=(*pixels.shape[:2], 1))
            return np.rint(pixels + log_uniform(rng, 0.3, 2) * noise).clip(0, 255)
        case 2:
            return np.asarray(Image.fromarray(photograph(128, 384)).convert("L"))
        case 3:
            picture = Image.fromarray(photograph(128, 256))
            dither = Image.Dither.FLOYDSTEINBERG if rng.random() < 0.5 else Image.Dither.NONE
            palette = picture.quantize(int(log_uniform(rng, 8, 256)))
            return np.asarray(picture.quantize(palette=palette, dither=dither).convert("RGB"))
        case 4:
            means = photograph(96, 384).reshape(48, 2, 192, 2, 3).mean((1, 3))
            bands = means @ rng.dirichlet(np.full(3, 0.5), rng.choice([1, 3, 6])).T
            noise = rng.normal(0, log_uniform(rng, 0.05, 2), bands.shape)
            return ((bands + noise) * log_uniform(rng, 2, rng.choice([250, 1e7]))).clip(0)
        case 5:
            Image.fromarray(photograph(160, 384)).save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(70, 99)))
            return np.asarray(Image.open(file))
        case 6 | 7:  # stored as coarse luma and chroma, so that most colours never occur
            luma_chroma = np.array([[0.3, 0.59, 0.11], [-0.3, -0.59, 0.89], [0.7, -0.59, -0.11]]).T
            stored = luma_chroma / rng.uniform(0.8, (1.5, 2.4, 2.4))
            pixels = photograph(160, 384) + rng.normal(0, log_uniform(rng, 0.3, 3), (160, 384, 1))
            return np.rint(np.rint(pixels @ stored) @ np.linalg.inv(stored)).clip(0, 255)
    return pixels


def make_picture(rng: Rng, photograph: Photograph) -> tuple[np.ndarray, np.ndarray | None]:
    """(H, W, C) samples, and which pixels are valid."""
    makers = (
        (40, lambda: natural_picture(rng, photograph)),
        (20, lambda: screens.screenshot(rng, photograph)),
        (12, lambda: screens.drawing(rng)),
        (6, lambda: screens.plot(rng)),
        (3, lambda: screens.scan(screens.screenshot(rng, photograph), rng)),
        (2, lambda: screens.scan(screens.drawing(rng), rng)),
        (3, lambda: screens.class_map(rng)),
        (10, lambda: screens.depth_frame(rng)),
        (4, lambda: screens.pattern(rng, photograph)),
    )
    picture = np.atleast_3d(makers[rng.choice(len(makers), p=[share / 100 for share, _ in makers])][1]())
    if picture.dtype == np.uint8 and picture.shape[2] == 3 and rng.random() < 0.05:
        picture = (
            np.dstack([picture, np.where(picture.min(2) < 250, 255, 0)]) if rng.random() < 0.5 else picture[..., 1:2]
        )
    valid = picture.any(2) if rng.random() < (0.5 if picture.dtype == np.uint16 else 0.03) else None
    return picture.astype(np.uint32), valid


def decisions_of(picture: np.ndarray, valid: np.ndarray | None, rng: Rng) -> np.ndarray:
    """The decisions of one of the encoder's attempts at a picture, with their features."""
    max_error = int(log_uniform(rng, 1, 12)) if rng.random() < 0.22 else 0
    attempts = plan_attempts(picture, valid, survey_samples(picture, valid), max_error)
    if rng.random() < 0.1:  # also what the encoder only tries out, so that its trials are fair
        attempts = [partial(write_plain, samples=picture, valid=valid, max_error=0, has_candidates=rng.random() < 0.7)]
    reader = open_reader(run_attempt(attempts[rng.integers(len(attempts))], picture.size)[0], TRACE_LENGTH)
    read_form(reader, picture.shape, valid, False)
    return reader.trace[: reader.coder.n_traced]


def save(networks: dict[str, ProbabilityNetwork]) -> None:
    weights = {}
    for name, (n_features, _, rate) in SETTINGS.items():
        fields = networks[name].integers() | {"n_features": n_features, "rate": rate}
        weights |= {f"{name}.{key}": value for key, value in fields.items()}
    np.savez_compressed(SAMPLE_WEIGHTS, **weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--steps", type=int, default=18_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--from-scratch", action="store_true", help="make the examples with even odds")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("medium")
    if args.from_scratch:
        save({name: ProbabilityNetwork(torch.randn(2, n), size, N_OUTPUTS) for name, (n, size, _) in SETTINGS.items()})
    rng, records = np.random.default_rng(args.seed), {name: [] for name in SETTINGS}
    photograph = photographs(sorted(file for folder in args.photographs for file in folder.glob("*.png")), rng)
    for _ in range(args.count):
        trace = decisions_of(*make_picture(rng, photograph), rng)
        for name, rows in records.items():
            own = np.flatnonzero(trace[:, -1] == NETWORKS.index(name))
            rows.append(trace[rng.permutation(own)[:DECISIONS_PER_FILE]])
    networks = {
        name: train(np.concatenate(records.pop(name)), n_features, n_hidden, N_OUTPUTS, args.steps)
        for name, (n_features, n_hidden, _) in SETTINGS.items()
    }
    save(networks)


if __name__ == "__main__":
    main()
