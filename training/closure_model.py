"""Fit the border model and the object network on BSDS500's training images. Needs PyTorch.

python training/closure_model.py BSDS500_FOLDER

It replaces borders.npz and objects.npz in apps/saliency.
"""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path

import closure_examples
import numpy as np
import torch
from scipy.optimize import minimize
from torch.nn.functional import binary_cross_entropy_with_logits

import sspx
from sspx.apps.saliency import cues, network, scene

WIDTH, MESSAGE, ROUNDS, READINGS = 48, 8, 6, 5
PACKAGE = Path(scene.__file__).parent
HINTED_VERSIONS = 2  # of each picture, beside the one without hints
HINTED_SHARE = 0.4
BATCH = 8
# For each network: its steps, and the noise on its cues, which stops it from recognising pictures. One fits closely
# and one loosely; they err differently, and their mean beats both.
SCHEDULES = ((10_000, 0.05), (3_000, 0.15))
EDGE_KINDS = ("learned", "gradient")


def border_rows(bsds: Path, kind: str, index: int) -> np.ndarray:
    """For each border of one picture: its features, whether a person parted its two sides, and its length."""
    example = closure_examples.draw(bsds, index, np.random.default_rng(index), plain=True)
    view = scene.survey(example.image, edges=kind)
    overlap = np.zeros((len(view.regions.area), example.segments.max() + 1))
    np.add.at(overlap, (view.labels, example.segments), 1)
    sides = overlap.argmax(1)[view.regions.edge_index]
    return np.column_stack([scene.border_features(view), sides[0] != sides[1], view.regions.border_length])


def fit_borders(rows: np.ndarray) -> np.ndarray:
    """Logistic regression, each border weighted by its length."""
    features, parted, length = rows[:, :-2], rows[:, -2], rows[:, -1]

    def loss(weights: np.ndarray) -> float:
        log_odds = features @ weights
        return np.average(np.logaddexp(0, log_odds) - parted * log_odds, weights=length)

    return minimize(loss, np.zeros(features.shape[1])).x


def network_example(bsds: Path, seed: int) -> tuple[np.ndarray, ...]:
    """Tables and targets, without hints and with them; then the relations and the areas, which they share."""
    rng = np.random.default_rng(seed)
    turn, index = divmod(seed, len(closure_examples.SUBJECTS))
    example = closure_examples.draw(bsds, index, rng)
    view = scene.survey(example.image, edges=EDGE_KINDS[turn % 3 == 0])
    measured = cues.measure_cues(view)

    def share(mask: np.ndarray) -> np.ndarray:
        return sspx.pool(mask.astype(np.float32), view.labels).ravel()

    tables, targets = [network.with_hints(measured, *np.zeros((2, scene.N_SEGMENTS), bool))], [share(example.subject)]
    for _ in range(HINTED_VERSIONS):
        wanted, inside, outside = closure_examples.hints(example, rng)
        targets.append(share(wanted))
        tables.append(network.with_hints(measured, share(inside) > 0, (share(outside) > 0) & (targets[-1] < 0.5)))
    area = view.regions.area / view.labels.size
    return tuple(np.asarray(values, np.float16) for values in (tables, targets, measured.relations, area))


def initial_weights(n_cues: int, n_relations: int) -> dict[str, torch.Tensor]:
    def normal(*shape: int) -> torch.Tensor:
        return torch.randn(shape) / shape[-2] ** 0.5

    return {
        "read": normal(n_cues, WIDTH),
        "read_bias": torch.zeros(WIDTH),
        "say": normal(ROUNDS, WIDTH, n_relations * MESSAGE),
        "hear": normal(ROUNDS, n_relations * MESSAGE, 2 * WIDTH),
        "keep": normal(ROUNDS, WIDTH, 2 * WIDTH),
        "bias": torch.zeros(ROUNDS, 2 * WIDTH),
        "update": normal(ROUNDS, 2 * WIDTH, WIDTH) / 3,
        "decide": normal(WIDTH, READINGS),
    }


def network_loss(log_odds: torch.Tensor, target: torch.Tensor, area: torch.Tensor) -> torch.Tensor:
    """Cross-entropy plus 1 − F, for the estimate and for the best of the rival readings."""
    target, area, chance = target[..., None].expand_as(log_odds), area[..., None], log_odds.sigmoid()
    entropy = (binary_cross_entropy_with_logits(log_odds, target, reduction="none") * area).sum(1)
    losses = 2 * entropy + 1 - 2 * (chance * target * area).sum(1) / (((chance + target) * area).sum(1) + 1e-4)
    return (losses[:, 0] + 0.5 * losses[:, 1:].amin(1) + 0.03 * losses[:, 1:].mean(1)).mean()


def fit_network(examples: list[tuple[np.ndarray, ...]], steps: int, jitter: float) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    centre = torch.tensor(np.mean([example[0] for example in examples[:500]], (0, 1, 2), dtype=float)).float()
    weights = {name: w.requires_grad_() for name, w in initial_weights(len(centre), len(examples[0][2])).items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        batch = []
        for picture in rng.integers(len(examples), size=BATCH):
            tables, targets, *shared = examples[picture]
            version = rng.integers(1, len(tables)) if rng.random() < HINTED_SHARE else 0
            batch.append((tables[version], targets[version], *shared))
        table, target, relations, area = (torch.from_numpy(np.stack(column)) for column in zip(*batch, strict=True))
        table = table - centre
        table += jitter * (torch.randn_like(table[:, :1]) + torch.randn_like(table))
        with torch.autocast("cpu", torch.bfloat16):
            log_odds = network.forward(weights, table, relations.bfloat16())
        loss = network_loss(log_odds.float(), target.float(), area.float())
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        schedule.step()
        if step % 1000 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    weights["read_bias"] = weights["read_bias"] - centre @ weights["read"]
    return {name: values.detach().numpy().astype(np.float16) for name, values in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("--pictures", type=int, default=4770, help="each takes 1.6 MB of memory")
    options = parser.parse_args()

    images = range(len(closure_examples.SUBJECTS))
    with multiprocessing.Pool() as pool:
        rows = {kind: np.vstack(pool.map(partial(border_rows, options.bsds, kind), images)) for kind in EDGE_KINDS}
    # Saved first, because the network's cues depend on it.
    np.savez(PACKAGE / "borders.npz", **{kind: fit_borders(rows[kind]) for kind in EDGE_KINDS})
    with multiprocessing.Pool() as pool:
        examples = pool.map(partial(network_example, options.bsds), range(options.pictures), chunksize=8)
    networks = [fit_network(examples, *schedule) for schedule in SCHEDULES]
    np.savez_compressed(PACKAGE / "objects.npz", **{name: [w[name] for w in networks] for name in networks[0]})


if __name__ == "__main__":
    main()
