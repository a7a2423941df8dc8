"""What closure asks of a model, whichever it is."""

from typing import NamedTuple, Protocol

import numpy as np

import sspx
from sspx.apps.saliency.boxes import Box
from sspx.apps.saliency.pictures import Picture
from sspx.apps.saliency.scene import Scene

NO_POINTS = np.zeros((0, 2), np.intp)


class Prompts(NamedTuple):
    """What the user has said about the subject, in pixels of an analysis's `shape`."""

    inside: np.ndarray = NO_POINTS  # (k, 2)
    outside: np.ndarray = NO_POINTS
    box: Box | None = None
    previous: np.ndarray | None = None  # (h, w) bool: the figure that the user is correcting
    latest: np.ndarray = NO_POINTS  # the points that correct it

    def __repr__(self) -> str:
        return sspx.summarise(self)


class Estimate(NamedTuple):
    """A model's answer: maps of the probability that each pixel belongs to the subject."""

    chance: np.ndarray  # (h, w) float32, of the analysis's shape
    alternatives: np.ndarray  # (k, rows, cols), of any size: hypotheses for an ambiguous picture

    def __repr__(self) -> str:
        return sspx.summarise(self)


class Analysis(Protocol):
    """One model's features for one picture. They are slow to compute, and make each later estimate quick."""

    model: str
    picture: Picture
    shape: tuple[int, int]  # the working size
    resolves_pixels: bool  # whether its estimates have detail within superpixels

    @property
    def scene(self) -> Scene:
        """Superpixels at the working size."""

    @property
    def automatic(self) -> Estimate:
        """The subject, with no prompts."""

    def estimate(self, prompts: Prompts) -> Estimate:
        """The subject, given the user's clicks or box."""

    def closer(self, box: Box) -> "Analysis":
        """An analysis that sees this part of the picture in more detail, if the model can."""

    def sees_closely(self, box: Box) -> bool:
        """Whether it has more detail in this part than in the rest."""

    def separation(self, scene: Scene) -> np.ndarray:
        """For each border of a scene of this picture, the chance that it separates two things."""
