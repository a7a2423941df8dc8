"""Fit the merge cost on the BSDS500 training images: python training/merging.py BSDS_FOLDER

It takes a few minutes on one core, and must be run again after training/edges.py. Borders are sampled while merging
runs, first under the plain colour cost and then under the first fit, so that the final fit sees the cases it will meet.
"""

import argparse
from pathlib import Path

import numpy as np

import sspx
from sspx.geodesic import merge_cost, tuned
from sspx.regions.merging import colour_cost, merge
from sspx.regions.statistics import AREA
from sspx.request import make_request

COUNTS = (30, 100, 200, 400, 800)
UNITS, STEPS, BATCH, DECAY = 16, 12000, 1024, 0.02


def augment(image, rng):
    """Some images are seen grey, noisy or faint."""
    kind = rng.random()
    if kind < 0.15:
        return image.mean(2).astype(np.uint8)
    if kind < 0.25:
        return (image + rng.normal(0, rng.uniform(3, 15), image.shape)).clip(0, 255).astype(np.uint8)
    return (image * rng.uniform(0.4, 1)).astype(np.uint8) if kind < 0.35 else image


def sample_borders(image, truths, edges, cost, rng):
    """Rows of log features, each followed by a target and a weight.

    The target says how differently the two sides overlap the human segments, from 0 to 1.
    """
    request = make_request(augment(image, rng), int(rng.choice(COUNTS)), edges=edges)
    prepared = tuned.preprocess(request)
    labels, count = tuned.oversegment(request, prepared)
    graph = tuned.weighted_graph(request, prepared.levels[-1], labels, count, prepared.strength)
    columns, flat, rows = graph.regions.shape[1], labels[1:-1, 1:-1].ravel().astype(int), []
    segments = [np.unique(truth, return_inverse=True)[1].ravel() for truth in truths]
    overlaps = [np.bincount(s * count + flat, minlength=(s.max() + 1) * count).reshape(-1, count).T for s in segments]

    def recording_cost(extended):
        """The overlaps are appended as further columns, which add up as regions merge."""
        plain = extended._replace(regions=extended.regions[:, :columns].copy())
        costs = cost(plain)
        sampled = rng.integers(len(costs), size=200)
        sampled[80:] = np.argsort(costs)[sampled[80:] // 3]  # the cheap ones decide the result
        a, b = extended.regions[extended.pairs[sampled].T]
        difference = a[:, columns:] / a[:, [AREA]] - b[:, columns:] / b[:, [AREA]]
        target, weight = (difference**2).sum(1) / (2 * len(truths)), np.sqrt(np.minimum(a[:, AREA], b[:, AREA]))
        features = merge_cost.border_features(
            merge_cost.summarise(plain), plain.pairs[sampled], plain.borders[sampled]
        )[0]
        rows.append(np.column_stack([np.log(features).T, target, weight]))
        return costs

    merge(graph._replace(regions=np.hstack([graph.regions, *overlaps])), request.n_segments * 2 // 3, recording_cost)
    return np.vstack(rows).astype(np.float32)


def fit(rows, rng):
    """Weighted cross-entropy, by Adam with weight decay."""
    features, target, weight = rows[:, :-2], rows[:, -2], rows[:, -1] / rows[:, -1].mean()
    mean, spread = features.mean(0), features.std(0)
    features = (features - mean) / spread
    starts = (
        rng.normal(0, 0.2, (UNITS, merge_cost.N_FEATURES)),
        np.zeros(UNITS),
        rng.normal(0, 0.2, UNITS),
        np.array([-2]),
    )
    hidden, bias, output, offset = weights = [start.astype(np.float32) for start in starts]
    momenta, variances = [0 * w for w in weights], [0 * w + 1e-4 for w in weights]
    for step in range(STEPS):
        batch = rng.integers(len(features), size=BATCH)
        units = np.maximum(features[batch] @ hidden.T + bias, 0)
        error = (1 / (1 + np.exp(-units @ output - offset)) - target[batch]) * weight[batch] / BATCH
        unit_error = error[:, None] * output * (units > 0)
        gradients = unit_error.T @ features[batch], unit_error.sum(0), error @ units, error.sum()
        for values, gradient, momentum, variance in zip(weights, gradients, momenta, variances, strict=True):
            momentum += 0.1 * (gradient - momentum)
            variance += 0.01 * (gradient**2 - variance)
            values -= 0.01 * (1 - step / STEPS) * (momentum / (np.sqrt(variance) + 1e-8) + DECAY * values)
    return merge_cost.MergeNetwork(hidden / spread, (bias - hidden / spread @ mean)[:, None], output, offset)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("--edges", nargs="+", default=["gradient", "learned"])
    args = parser.parse_args()
    cases = [
        (sspx.read_image(path), sspx.read_ground_truth(args.bsds / "groundTruth/train" / f"{path.stem}.mat"))
        for path in sorted((args.bsds / "images/train").glob("*.jpg"))
    ]
    for edges in args.edges:
        rng, cost, rows = np.random.default_rng(0), colour_cost, []
        for passes in (1, 2):
            rows += [sample_borders(*case, edges, cost, rng) for case in cases * passes]
            network = fit(np.vstack(rows), rng)
            cost = network.cost
        np.savez(merge_cost.weights_path(edges), **network._asdict())


if __name__ == "__main__":
    main()
