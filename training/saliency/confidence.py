"""Calibrate `figure.confidence` on the DUTS-TR pictures that no model was trained on.

    python training/saliency/confidence.py DUTS_TR_FOLDER

It replaces apps/closure/confidence.npz. Run it last, since it measures the finished models.
"""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path

import numpy as np
import pictures
from scipy.optimize import brentq
from scipy.stats import spearmanr

import sspx
from sspx.apps import closure
from sspx.apps.closure import ranking


def first_figure(file: Path, model: str) -> tuple[float, float, float]:
    """A picture's first figure: its score, its confidence as it stands, and the F-measure that it really has."""
    image, objects = map(np.asarray, pictures.read_duts(file))
    figure, truth = closure.extract(image, model=model, n_figures=1)[0], objects > 0
    return figure.score, figure.confidence, 2 * (figure.mask & truth).sum() / (figure.mask.sum() + truth.sum())


def fit(duts: Path, model: str) -> float:
    """The factor on the doubt at which the mean confidence is the mean F."""
    with multiprocessing.Pool() as pool:
        rows = pool.map(partial(first_figure, model=model), pictures.duts_files(duts, held_out=True))
    score, confidence, measured = np.transpose(rows)
    doubt = np.log(score / confidence) / sspx.load_weights(ranking.CONFIDENCE_WEIGHTS)[model]
    factor = brentq(lambda factor: (score * np.exp(-factor * doubt) - measured).mean(), -10, 100)
    agreement = spearmanr(score * np.exp(-factor * doubt), measured).statistic
    print(f"{model}: mean F {measured.mean():.3f}, factor {factor:.2f}, rank correlation {agreement:.2f}")
    return factor


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("duts", type=Path)
    folder = parser.parse_args().duts
    np.savez(ranking.CONFIDENCE_WEIGHTS, **{model: fit(folder, model) for model in ("dinov2", "light")})
