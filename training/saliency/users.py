"""A simulated user, who wants some of a picture's objects and clicks on the model's mistakes (Sofiiuk et al., 2022)."""

import numpy as np
from scipy import ndimage

from sspx.apps.saliency.dinov2.prompts import PROMPT_CELL, prompt_planes

BOX_SHARE = 0.14  # of users who start with a box
FROM_SUBJECT_SHARE = 0.12  # ... and who start by correcting the automatic figure
SCRIBBLE_SHARE = 0.05  # of clicks that are dragged
CARELESS_SHARE = 0.3  # of clicks that land anywhere well inside the mistake, not at its deepest point
FORGETFUL_SHARE = 0.12  # of steps without the previous mask, as when all hints come at once


class User:
    """The prompts so far, at a quarter of the size of `objects`, and the mask that they ask for."""

    def __init__(self, objects: np.ndarray, one_object: bool, rng: np.random.Generator) -> None:
        self.objects, self.rng = objects, rng
        self.small = objects[PROMPT_CELL // 2 :: PROMPT_CELL, PROMPT_CELL // 2 :: PROMPT_CELL]
        self.inside, self.outside, self.latest = np.zeros((3, *self.small.shape), bool)
        self.box, self.previous = np.zeros((2, *self.small.shape), np.float32)
        areas = np.bincount(self.small.ravel(), minlength=256) / self.small.size
        self.wanted = np.arange(256) > 0  # of each object
        self.asked = self.wanted.copy()  # the part of that which the prompts have revealed
        chances = np.sqrt(areas) * self.wanted * (areas > 0.003) * np.where(areas < 0.4, 1, 0.05)
        if one_object and chances.any():
            self.wanted = np.arange(256) == rng.choice(256, p=chances / chances.sum())

    def start(self, may_correct: bool) -> None:
        """Draw a box, make the first click, or wait for the automatic figure."""
        choice, wanted = self.rng.random(), self.wanted[self.small]
        if not wanted.any() or (may_correct and choice < FROM_SUBJECT_SHARE):
            return
        self.asked = np.zeros(256, bool)
        if choice > 1 - BOX_SHARE:
            self.asked = self.wanted.copy()
            rows, cols = np.nonzero(wanted)
            margins = self.rng.exponential(0.04, 4) * np.tile([np.ptp(rows), np.ptp(cols)], 2)
            top, left = np.maximum([rows.min(), cols.min()] - margins[:2], 0).round().astype(int)
            bottom, right = ([rows.max(), cols.max()] + margins[2:] + 1).round().astype(int)
            self.box[top:bottom, left:right] = 1
        else:
            self.correct(self.previous)

    def correct(self, mask: np.ndarray) -> bool:
        """Click on the deepest mistake of a mask of probabilities, if it has one."""
        wanted, found = self.wanted[self.small], mask > 0.5
        missed, extra = (_depth(error & ~self.inside & ~self.outside) for error in (wanted & ~found, found & ~wanted))
        depth, marks = (missed, self.inside) if missed.max() >= extra.max() else (extra, self.outside)
        if not depth.any():
            return False
        least = 0.4 if self.rng.random() < CARELESS_SHARE else 1
        self.latest = np.zeros_like(marks)
        self.latest.flat[self.rng.choice(np.flatnonzero(depth >= least * depth.max()))] = True
        if self.rng.random() < SCRIBBLE_SHARE:
            stroke = np.zeros((2 * 8 + 1,) * 2, bool)
            stroke[tuple(np.rint(8 + np.outer(self.rng.uniform(-1, 1, 2), range(-8, 9))).astype(int))] = True
            self.latest = ndimage.binary_dilation(self.latest, stroke) & (depth > 0)
        marks |= self.latest
        touched = self.small[self.latest]
        self.asked[touched] = self.wanted[touched]
        self.previous = found.astype(np.float32) * (self.rng.random() > FORGETFUL_SHARE)
        return True

    def planes(self) -> np.ndarray:
        return prompt_planes(self.inside, self.outside, self.latest, self.box, self.previous)

    def target(self) -> np.ndarray:
        return self.asked[self.objects]


def _depth(region: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
