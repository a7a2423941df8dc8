"""Fit the light model's graph network. Needs PyTorch, and the border model that borders.py makes.

    python training/saliency/light_model.py DUTS_TR_FOLDER BSDS500_FOLDER

It replaces apps/saliency/light/network.npz. A picture's cues take 1.5 MB, so training draws on a pool of recent
pictures, and adds a new one at each step.
"""

import argparse
from collections import deque
from pathlib import Path

import numpy as np
import pictures
import torch
from optimiser import Optimiser
from torch.nn.functional import binary_cross_entropy_with_logits
from users import User

import sspx
from sspx.apps.saliency import sample
from sspx.apps.saliency.light import cues, network
from sspx.apps.saliency.scene import survey

WIDTH, MESSAGE, ROUNDS, HYPOTHESES = 64, 8, 6, 4
KINDS = {"whole": 0.55, "close": 0.17, "pasted": 0.1, "segments": 0.08, "drawing": 0.06, "studio": 0.04}
HINTED_SHARE = 0.35
BATCH, POOL = 8, 1500
CUE_NOISE = 0.05  # keeps the network from recognising pictures


def hints_on(labels: np.ndarray, user: User, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The superpixels that a user's box and clicks put inside and outside. Clicks correct a rough, shifted mask."""
    user.start(may_correct=False)
    for _ in range(rng.choice([0, 1, 2, 4, 8], p=[0.35, 0.25, 0.15, 0.15, 0.1])):
        user.correct(np.roll(user.wanted[user.small], rng.integers(-12, 13, 2), (0, 1)))
    labels, n = sample(labels, user.small.shape), labels.max() + 1
    inside, outside = (np.bincount(labels[marks], minlength=n) > 0 for marks in (user.inside, user.outside))
    if user.box.any():
        outside |= np.bincount(labels.ravel(), user.box.ravel(), n) < np.bincount(labels.ravel(), minlength=n) / 2
    return inside, outside & ~inside


def example(duts: Path, bsds: Path, rng: np.random.Generator) -> tuple[torch.Tensor, ...]:
    """Tables and targets, without hints and with them; then the relations and the areas, which they share."""
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    picture = pictures.recoloured(pictures.random_picture(duts, bsds, kind, rng), rng)
    picture = picture.mirrored() if rng.random() < 0.5 else picture
    scale = (rng.uniform(55_000, 80_000) / np.prod(picture.image.size)) ** 0.5
    picture = picture.view(tuple(max(int(scale * side / 4), 8) * 4 for side in picture.image.size))
    scene = survey(np.asarray(picture.image), edges="gradient" if rng.random() < 0.15 else "learned")
    measured, objects = cues.measure_cues(scene), np.asarray(picture.objects)
    user = User(objects, kind in ("pasted", "segments") or rng.random() < 0.3, rng)
    tables = [network.with_hints(measured, *hints_on(scene.labels, user, rng))]
    masks = [user.target()]
    if kind != "segments":
        tables.append(network.with_hints(measured, *np.zeros((2, len(measured.table)), bool)))
        masks.append(objects > 0)
    targets = sspx.pool(np.dstack(masks).astype(np.float32), scene.labels).T
    area = scene.regions.area / scene.labels.size
    tables, targets, area = (torch.tensor(np.array(each), dtype=torch.float32) for each in (tables, targets, area))
    return tables, targets, torch.from_numpy(measured.relations).bfloat16(), area


def initial_weights(n_cues: int, n_relations: int) -> dict[str, list[torch.Tensor] | torch.Tensor]:
    def matrix(rows: int, cols: int, gain: float = 1) -> torch.Tensor:
        return (gain * torch.randn(rows, cols) / rows**0.5).requires_grad_()

    rounds = range(ROUNDS)
    return {
        "embed": matrix(n_cues, WIDTH),
        "embed_bias": torch.zeros(WIDTH, requires_grad=True),
        "message": [matrix(WIDTH, n_relations * MESSAGE) for _ in rounds],
        "aggregate": [matrix(n_relations * MESSAGE, 2 * WIDTH) for _ in rounds],
        "own": [matrix(WIDTH, 2 * WIDTH) for _ in rounds],
        "bias": [torch.zeros(2 * WIDTH, requires_grad=True) for _ in rounds],
        "update": [matrix(2 * WIDTH, WIDTH, 1 / 3) for _ in rounds],
        "readout": matrix(WIDTH, HYPOTHESES),
    }


def loss_of(log_odds: torch.Tensor, target: torch.Tensor, area: torch.Tensor) -> torch.Tensor:
    """Cross-entropy plus 1 − F, for the estimate and for the best of the alternatives."""
    target, area, chance = target[..., None].expand_as(log_odds), area[..., None], log_odds.sigmoid()
    entropy = (binary_cross_entropy_with_logits(log_odds, target, reduction="none") * area).sum(1)
    losses = 2 * entropy + 1 - 2 * (chance * target * area).sum(1) / (((chance + target) * area).sum(1) + 1e-4)
    return (losses[:, 0] + 0.5 * losses[:, 1:].amin(1) + 0.03 * losses[:, 1:].mean(1)).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("duts", type=Path)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("--steps", type=int, default=14_000)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    pool = deque((example(options.duts, options.bsds, rng) for _ in range(100)), POOL)
    centre = torch.cat([tables for tables, *_ in pool]).mean((0, 1))
    weights = initial_weights(len(centre), len(pool[0][2]))
    flat = [each for value in weights.values() for each in (value if isinstance(value, list) else [value])]
    optimiser, losses = Optimiser(flat, rate=3e-3, decay=0.05), []
    for step in range(options.steps):
        pool.append(example(options.duts, options.bsds, rng))
        batch = []
        for tables, targets, *shared in (pool[index] for index in rng.integers(len(pool), size=BATCH)):
            version = 0 if rng.random() < HINTED_SHARE else -1
            batch.append((tables[version], targets[version], *shared))
        table, target, relations, area = (torch.stack(column) for column in zip(*batch, strict=True))
        table = table - centre + CUE_NOISE * (torch.randn_like(table[:, :1]) + torch.randn_like(table))
        with torch.autocast("cpu", torch.bfloat16):
            log_odds = network.forward(weights, table, relations)
        loss = loss_of(log_odds.float(), target, area)
        loss.backward()
        optimiser.step(step / options.steps)
        losses.append(loss.item())
        if (step + 1) % 500 == 0 or step + 1 == options.steps:
            print(f"{step + 1}: {np.mean(losses[-500:]):.3f}", flush=True)
            centred = weights | {"embed_bias": weights["embed_bias"] - centre @ weights["embed"]}
            stacked = {name: torch.stack(w) if isinstance(w, list) else w for name, w in centred.items()}
            np.savez_compressed(network.WEIGHTS, **{name: w.detach().half().numpy() for name, w in stacked.items()})


if __name__ == "__main__":
    main()
