"""Turning chosen superpixels into a sketch: their opacity at the working size, which obeys the hints."""

from typing import NamedTuple

import numpy as np

from sspx.apps.closure.gaps import Superpixels
from sspx.apps.closure.hints import Hints
from sspx.apps.closure.outline.finishing import Finisher
from sspx.apps.closure.outline.morphology import pieces_touching
from sspx.apps.saliency import sample


class Guide(NamedTuple):
    """What the model finds salient."""

    pixels: np.ndarray  # (h, w) bool, at the working size
    superpixels: np.ndarray  # (rows,) bool


class Painter:
    """Paints the figures of one solution.

    Parameters
    ----------
    contested : (rows,) boolean array
        Superpixels with hints of both kinds. No cut can obey both, so each of their pixels follows its nearest hint.
    guide
        If there is one, a refined outline follows it within superpixels, as far as the model resolves them.
    """

    def __init__(
        self, superpixels: Superpixels, hints: Hints, contested: np.ndarray, guide: Guide | None, refine: bool
    ) -> None:
        analysis = superpixels.evidence.analysis
        self.superpixels = superpixels
        self.guide = guide if refine and analysis.resolves_pixels else None
        self.labels = sample(superpixels.labels, analysis.shape) if refine else superpixels.labels
        allowed = superpixels.labels >= 0 if superpixels.labels.shape == hints.shape else None
        self.finisher = Finisher(superpixels.evidence, hints, refine, allowed)
        if contested.any():
            from scipy.spatial import KDTree

            pixels = np.argwhere(np.append(contested, False)[self.labels])
            _, inside, outside, _ = hints.scaled(self.labels.shape)
            self.labels = self.labels.copy()
            self.labels[tuple(pixels[KDTree(outside).query(pixels)[0] < KDTree(inside).query(pixels)[0]].T)] = -1

    def sketch(self, rows: np.ndarray) -> np.ndarray:
        """The uint8 opacity of these superpixels; all zero if the hints leave none of them."""
        chosen = np.zeros(len(self.superpixels.names), bool)
        chosen[rows] = True
        mask = self._paint(chosen)
        if self.guide is not None and (detailed := self._with_detail(chosen, mask, self.guide)).any():
            mask = detailed
        return self.finisher.sketch(mask, is_precise=self.guide is not None)

    def _with_detail(self, chosen: np.ndarray, mask: np.ndarray, guide: Guide) -> np.ndarray:
        """Follow the saliency pixel by pixel, except in and beside the superpixels where the cut overruled it."""
        added = self._with_neighbours(chosen & ~guide.superpixels)
        dropped = self._with_neighbours(guide.superpixels & ~chosen)
        salient = guide.pixels & ~self._paint(dropped & ~chosen)
        return pieces_touching(salient | self._paint(chosen & added), mask)

    def _with_neighbours(self, rows: np.ndarray) -> np.ndarray:
        pairs, grown = self.superpixels.problem.pairs, rows.copy()
        grown[pairs[:, rows[pairs].any(0)]] = True
        return grown

    def _paint(self, rows: np.ndarray) -> np.ndarray:
        return np.append(rows, False).take(self.labels)
