"""A small graph network that weighs the cues, and lets related superpixels pool their evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sspx.apps.saliency.cues import BARRIER, Cues, nearness
from sspx.apps.saliency.scene import fitted, sigmoid

HINT_REACH = 0.3  # the barrier at which a hint's pull has fallen to 1/e; higher leaks through faint edges


def read_subject(cues: Cues, inside: np.ndarray | None = None, outside: np.ndarray | None = None) -> np.ndarray:
    """The chance that each superpixel belongs to the subject of the picture.

    Parameters
    ----------
    inside, outside : (n,) boolean arrays
        Superpixels that the user has put in the subject, or out of it.

    Returns
    -------
    (readings, n) array. Row 0 is the estimate, averaged over two networks. The other rows are their rival readings
    of an ambiguous picture, trained so that at least one of them is right.

    Examples
    --------
    >>> from sspx.apps.saliency import measure_cues, survey
    >>> read_subject(measure_cues(survey(np.eye(40)))).shape
    (9, 256)
    """
    inside, outside = (np.zeros(len(cues.table), bool) if hinted is None else hinted for hinted in (inside, outside))
    table, stacked = with_hints(cues, inside, outside), fitted("objects")
    networks = [dict(zip(stacked, weights, strict=True)) for weights in zip(*stacked.values(), strict=True)]
    log_odds = np.array([forward(weights, table, cues.relations).T for weights in networks], np.float64)
    chance = sigmoid(np.vstack([log_odds[:, 0].mean(0), *log_odds[:, 1:]]))
    # However sure the network is, the backdrop between objects is ground, unless the user wants it;
    chance *= 1 - cues.backdrop * (1 - cues.backdrop[inside].max(initial=0))
    # and what no edge parts from a hint goes with that hint.
    to_inside, to_outside = (cues.distances[BARRIER, hinted].min(0, initial=np.inf) for hinted in (inside, outside))
    pull = np.exp(-to_inside / HINT_REACH) - np.exp(-to_outside / HINT_REACH)
    return chance + pull * np.where(pull > 0, 1 - chance, chance)


def with_hints(cues: Cues, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The table of cues, with columns for the nearness of each kind of hint."""
    columns = [cues.table]
    for hinted in (inside, outside):
        columns += [hinted, np.full(len(hinted), hinted.any()), 2 * nearness(cues.distances, hinted)]
    return np.column_stack(columns).astype(np.float32)


def forward(weights: Mapping[str, Any], table: Any, relations: Any) -> Any:
    """The network itself, in operations common to NumPy and PyTorch, so that training runs this very code.

    In each round a superpixel hears, along each relation, the average of what the others say. Along likeness of colour
    that amounts to refitting colour models of figure and ground; along weak borders, to filling a contour.
    """
    state = table @ weights["read"] + weights["read_bias"]
    for k in range(len(weights["say"])):
        own = _unit(state)
        said = (own @ weights["say"][k]).mT.reshape(*relations.shape[:-2], -1, own.shape[-2])
        heard = (said @ relations.mT).reshape(*own.shape[:-2], -1, own.shape[-2]).mT
        thought = own @ weights["keep"][k] + heard @ weights["hear"][k] + weights["bias"][k]
        state = state + thought.clip(0) @ weights["update"][k]
    return _unit(state) @ weights["decide"]


def _unit(state: Any) -> Any:
    return state / ((state * state).mean(-1)[..., None] + 1e-6) ** 0.5
