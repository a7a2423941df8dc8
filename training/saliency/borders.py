"""Fit the logistic models of whether a border between superpixels separates two things.

    python training/saliency/borders.py DUTS_TR_FOLDER BSDS500_FOLDER [dinov2]

It updates apps/saliency/borders.npz. The light model's borders are those that people drew in BSDS500's training
images. With `dinov2`, which needs the subject head, they are joined by the outlines of DUTS-TR's subjects.
"""

import argparse
from pathlib import Path

import numpy as np
import pictures
from scipy.optimize import minimize

from sspx.apps import saliency
from sspx.apps.saliency.dinov2.analysis import N_SEGMENTS
from sspx.apps.saliency.scene import BORDER_WEIGHTS, border_features, make_scene

EDGE_KINDS = ("learned", "gradient")
N_PICTURES = 200


def border_rows(scene: saliency.Scene, features: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """For each border: its features, whether its two sides lie on different objects, and its length."""
    overlap = np.zeros((len(scene.regions.area), objects.max() + 1))
    np.add.at(overlap, (scene.labels, saliency.sample(objects, scene.labels.shape)), 1)
    sides = overlap.argmax(1)[scene.regions.edge_index]
    return np.column_stack([features, sides[0] != sides[1], scene.regions.border_length])


def fit(rows: np.ndarray) -> np.ndarray:
    """Logistic regression, each border weighted by its length."""
    features, separates, length = rows[:, :-2], rows[:, -2], rows[:, -1] / rows[:, -1].sum()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = features @ weights
        softplus = np.logaddexp(0, log_odds)
        return length @ (softplus - separates * log_odds), length * (np.exp(log_odds - softplus) - separates) @ features

    result = minimize(loss, np.zeros(features.shape[1]), jac=True)
    print(f"cross-entropy {result.fun:.4f}, weights {result.x.round(2)}")
    return result.x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("duts", type=Path)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("model", nargs="?", choices=["light", "dinov2"], default="light")
    options = parser.parse_args()
    rng, rows = np.random.default_rng(0), {}
    for index in range(N_PICTURES):
        kind = "whole" if options.model == "dinov2" and index % 3 == 0 else "segments"
        image, objects = map(np.asarray, pictures.random_picture(options.duts, options.bsds, kind, rng))
        analysis = saliency.analyse(image, model="dinov2") if options.model == "dinov2" else None
        for edges in EDGE_KINDS:
            if analysis is None:
                scene = saliency.survey(image, edges=edges)
                rows.setdefault(edges, []).append(border_rows(scene, border_features(scene), objects))
            else:
                scene = analysis.scene if edges == "learned" else make_scene(image, edges, N_SEGMENTS)
                rows.setdefault(f"dinov2 {edges}", []).append(
                    border_rows(scene, analysis.border_features(scene), objects)
                )
    fitted = {name: fit(np.vstack(tables)) for name, tables in rows.items()}
    np.savez(BORDER_WEIGHTS, **(dict(np.load(BORDER_WEIGHTS)) | fitted))


if __name__ == "__main__":
    main()
