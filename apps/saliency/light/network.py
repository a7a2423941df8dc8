"""A small graph network that weighs the cues, and passes messages between related superpixels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import sspx
from sspx.apps.saliency.light.cues import BARRIER, Cues, nearness

HINT_REACH = 0.3  # the barrier at which a hint's pull has fallen to 1/e; higher leaks through faint edges
WEIGHTS = Path(__file__).with_name("network.npz")  # made by training/saliency/light_model.py


def read_subject(cues: Cues, inside: np.ndarray | None = None, outside: np.ndarray | None = None) -> np.ndarray:
    """The chance that each superpixel belongs to the subject of the picture.

    Parameters
    ----------
    inside, outside : (n,) boolean arrays
        Superpixels that the user has put in the subject, or out of it.

    Returns
    -------
    (hypotheses, n) array. Row 0 is the estimate. The other rows are alternatives for an ambiguous picture, trained so
    that at least one of them is right.

    Examples
    --------
    >>> from sspx.apps.saliency import measure_cues, survey
    >>> read_subject(measure_cues(survey(np.eye(40)))).shape
    (4, 256)
    """
    from scipy.special import expit

    inside, outside = (np.zeros(len(cues.table), bool) if hinted is None else hinted for hinted in (inside, outside))
    chance = expit(forward(sspx.load_weights(WEIGHTS), with_hints(cues, inside, outside), cues.relations).T)
    # However sure the network is, what no edge separates from a hint goes with that hint.
    to_inside, to_outside = (cues.distances[BARRIER, hinted].min(0, initial=np.inf) for hinted in (inside, outside))
    pull = np.exp(-to_inside / HINT_REACH) - np.exp(-to_outside / HINT_REACH)
    return chance + pull * np.where(pull > 0, 1 - chance, chance)


def with_hints(cues: Cues, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The table of cues, with columns for the nearness of each kind of hint."""
    columns = [cues.table]
    for hinted in (inside, outside):
        columns += [hinted, np.full(len(hinted), hinted.any()), 2 * nearness(cues.distances, hinted)]
    return np.column_stack(columns).astype(np.float32)


@sspx.serial_blas()
def forward(weights: Mapping[str, Any], table: Any, relations: Any) -> Any:
    """The network itself, in operations common to NumPy and PyTorch, so that training runs this very code.

    In each round every superpixel sends a message along each relation, aggregates those that it receives, and updates
    its state. Along likeness of colour that amounts to refitting colour models of the figure and the background; along
    weak borders, to filling a contour.
    """
    state = table @ weights["embed"] + weights["embed_bias"]
    for k in range(len(weights["message"])):
        own = _normalised(state)
        messages = (own @ weights["message"][k]).mT.reshape(*relations.shape[:-2], -1, own.shape[-2])
        aggregate = (messages @ relations.mT).reshape(*own.shape[:-2], -1, own.shape[-2]).mT
        hidden = own @ weights["own"][k] + aggregate @ weights["aggregate"][k] + weights["bias"][k]
        state = state + hidden.clip(0) @ weights["update"][k]
    return _normalised(state) @ weights["readout"]


def _normalised(state: Any) -> Any:
    return state / ((state * state).mean(-1)[..., None] + 1e-6) ** 0.5
