"""How a click changes a figure: the model proposes, and only the part of its proposal at the click is taken.

This is the progressive merge of Chen et al. (FocalClick, CVPR 2022). What the user has already got right stays.
"""

import numpy as np

from sspx.apps.closure.evidence import Evidence
from sspx.apps.closure.hints import Hints
from sspx.apps.closure.outline.morphology import dilated, pieces_touching
from sspx.apps.saliency import Box, Estimate

BRIDGE = 0.008  # of the picture's size: changes this close together are one, such as an object's two sides of a wire
MIDDLE = 0.5  # of a piece's greatest depth: a click so far from its outline is in its middle
MOST_REMOVED = 0.9  # of the figure: a larger piece is the subject, and a click in its middle is on a hole
SURE = 2.0  # log-odds that the model must give a click; if it gives less, its map is pushed round the click
PUSH_RADII = (0.004, 0.08)  # of the picture's size: the least and the greatest σ of that push


def select(evidence: Evidence, hints: Hints, close_up: bool = True) -> tuple[Evidence, Estimate]:
    """The objects under the inside hints, or else the one in the box, and the evidence with a closer look at them.

    Hints are at the working size, here and below.
    """

    def within(evidence: Evidence, previous: np.ndarray | None) -> Estimate:
        estimate = evidence.estimate(hints, previous, hints.inside)
        if not len(hints.inside):
            return estimate._replace(chance=_boxed(estimate.chance, hints.box))
        nothing = np.zeros(hints.shape, np.float32)
        return estimate._replace(chance=_merged(nothing, estimate.chance, hints, hints.inside, True))

    if hints.has_box and close_up:
        evidence = evidence.closer(hints.box)
        return evidence, within(evidence, None)
    first = within(evidence, None)
    if not (close_up and (first.chance > 0.5).any()):
        return evidence, first
    box = Box.around(first.chance > 0.5)
    evidence = evidence.closer(box)
    return evidence, within(evidence, first.chance > 0.5) if evidence.analysis.sees_closely(box) else first


def correct(evidence: Evidence, before: Estimate, hints: Hints, points: np.ndarray, inside: bool) -> Estimate:
    """An estimate after some more points of one kind, which `hints` already include."""
    proposal = evidence.estimate(hints, before.chance > 0.5, points)
    if not inside and (unwanted := _unwanted_objects(before.chance > 0.5, hints, points)).any():
        proposal = proposal._replace(chance=proposal.chance * ~dilated(unwanted, 1))
    return proposal._replace(chance=_merged(before.chance, proposal.chance, hints, points, inside))


def follow_hints(evidence: Evidence, hints: Hints) -> Estimate:
    """The estimate under hints that come all at once. Any that it gets wrong are clicked again."""
    if len(hints.inside) or hints.has_box:
        evidence, estimate = select(evidence, hints)
    else:
        estimate = evidence.automatic
    wrong = (estimate.chance > 0.5)[tuple(hints.outside.T)]
    return correct(evidence, estimate, hints, hints.outside[wrong], inside=False) if wrong.any() else estimate


def _unwanted_objects(mask: np.ndarray, hints: Hints, points: np.ndarray) -> np.ndarray:
    """Of a figure's several pieces, those that are clicked out near their middle and have no hint inside."""
    from scipy import ndimage

    pieces, count = ndimage.label(mask, np.ones((3, 3)))
    unwanted = np.zeros(mask.shape, bool)
    for piece in np.setdiff1d(pieces[tuple(points.T)], [0, *pieces[tuple(hints.inside.T)]]) if count > 1 else ():
        box = Box.around(pieces == piece)
        within = pieces[box.slices] == piece
        depth = ndimage.distance_transform_edt(np.pad(within, 1))[1:-1, 1:-1]
        if depth[tuple((points[box.holds(points)] - box[:2]).T)].max() >= MIDDLE * depth.max():
            unwanted[box.slices] |= within
    return unwanted if unwanted.sum() < MOST_REMOVED * mask.sum() else np.zeros_like(unwanted)


def _merged(old: np.ndarray, new: np.ndarray, hints: Hints, points: np.ndarray, inside: bool) -> np.ndarray:
    """The old chances, with the new ones wherever they change the mask in the points' direction and at the points."""
    size, at_points = max(old.shape), tuple(points.T)
    new = _boxed(_pushed(new, old > 0.5, points, inside), hints.box)
    changed = ((new > 0.5) == inside) & ((old > 0.5) != inside)
    changed[at_points] = True
    near = pieces_touching(dilated(changed, max(int(BRIDGE * size), 1)), at_points)
    return np.where(near, new, old)


def _pushed(chance: np.ndarray, mask: np.ndarray, points: np.ndarray, inside: bool) -> np.ndarray:
    """Shift the log-odds round the points that a map doubts, so that its own level lines give the change a shape.

    People click in the middle of a mistake, so the push reaches as far as the point is from the mask's outline.
    """
    from scipy import ndimage, special

    def log_odds(chances: np.ndarray) -> np.ndarray:
        return np.asarray(special.logit(chances.clip(1e-4, 1 - 1e-4)) * (1 if inside else -1))

    shortfall = SURE - log_odds(chance[tuple(points.T)])
    if shortfall.max() <= 0:
        return chance
    doubted = np.zeros(mask.shape, bool)
    doubted[tuple(points[shortfall > 0].T)] = True
    least, most = np.multiply(PUSH_RADII, max(mask.shape))
    window = Box.around(doubted).grown(3 * most, mask.shape).slices
    distance = ndimage.distance_transform_edt(~doubted[window]).astype(np.float32)
    sigma = max(distance[mask[window] == inside].min(initial=most if mask.any() else least), least)
    pushed = log_odds(chance[window]) + shortfall.max() * np.exp(-np.minimum((distance / sigma) ** 2, 50) / 2)
    chance = chance.copy()
    chance[window] = special.expit(pushed if inside else -pushed)
    return chance


def _boxed(chance: np.ndarray, box: Box) -> np.ndarray:
    boxed = np.zeros_like(chance)
    boxed[box.slices] = chance[box.slices]
    return boxed
