"""Turning chosen superpixels into a sketch: their opacity at the working size, which obeys the hints."""

import numpy as np

from sspx.apps.closure.gaps import Superpixels
from sspx.apps.closure.hints import Hints
from sspx.apps.closure.outline.finishing import Finisher
from sspx.apps.closure.outline.morphology import pieces_touching
from sspx.apps.saliency import sample


class Painter:
    """Paints the figures of one solution.

    Parameters
    ----------
    torn : (rows,) boolean array
        Superpixels with hints of both kinds. No cut can obey both, so each of their pixels follows its nearest hint.
    chance
        The saliency at the working size.
    follows_saliency
        Whether a refined outline may follow the saliency within superpixels.
    """

    def __init__(
        self,
        superpixels: Superpixels,
        hints: Hints,
        torn: np.ndarray,
        chance: np.ndarray,
        refine: bool,
        follows_saliency: bool,
    ) -> None:
        analysis = superpixels.evidence.analysis
        self.superpixels, self.chance = superpixels, chance
        self.detailed = refine and follows_saliency and analysis.resolves_pixels
        self.labels = sample(superpixels.labels, analysis.shape) if refine else superpixels.labels
        allowed = superpixels.labels >= 0 if superpixels.labels.shape == hints.shape else None
        self.finisher = Finisher(superpixels.evidence, hints, refine, allowed)
        self.salient = superpixels.pool(chance) > 0.5
        if torn.any():
            from scipy.spatial import KDTree

            pixels = np.argwhere(np.append(torn, False)[self.labels])
            _, inside, outside, _ = hints.scaled(self.labels.shape)
            self.labels = self.labels.copy()
            self.labels[tuple(pixels[KDTree(outside).query(pixels)[0] < KDTree(inside).query(pixels)[0]].T)] = -1

    def sketch(self, rows: np.ndarray) -> np.ndarray:
        """The uint8 opacity of these superpixels; all zero if the hints leave none of them."""
        chosen = np.zeros(len(self.salient), bool)
        chosen[rows] = True
        mask = self._paint(chosen)
        if self.detailed and (detailed := self._with_detail(chosen, mask)).any():
            mask = detailed
        return self.finisher.sketch(mask, is_precise=self.detailed)

    def _with_detail(self, chosen: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Follow the saliency pixel by pixel, except in and beside the superpixels where the cut overruled it."""
        added, dropped = (self._with_neighbours(rows) for rows in (chosen & ~self.salient, self.salient & ~chosen))
        salient = (self.chance > 0.5) & ~self._paint(dropped & ~chosen)
        return pieces_touching(salient | self._paint(chosen & added), mask)

    def _with_neighbours(self, rows: np.ndarray) -> np.ndarray:
        pairs, grown = self.superpixels.problem.pairs, rows.copy()
        grown[pairs[:, rows[pairs].any(0)]] = True
        return grown

    def _paint(self, rows: np.ndarray) -> np.ndarray:
        return np.append(rows, False).take(self.labels)
