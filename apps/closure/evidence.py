"""All that closure knows of one picture before any cut: the model's analysis, and the key of a plain backdrop."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.closure.hints import Hints
from sspx.apps.closure.outline.keying import Key, find_key
from sspx.apps.saliency import Analysis, Box, Estimate, Picture, Scene, analyse, sample


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a gap graph and a `Selection` keep of their picture. Made by `gather`."""

    analysis: Analysis
    key: Key | None
    visible: np.ndarray | None  # at the working size

    @classmethod
    def gather(cls, picture: Picture, model: str | None, edges: str | ArrayLike = "learned") -> "Evidence":
        analysis, visible = analyse(picture, model=model, edges=edges), picture.visible
        if visible is not None:
            visible = sspx.resize(visible * np.uint8(255), analysis.shape) > 0
        return cls(analysis, find_key(analysis), visible)

    def closer(self, box: Box) -> "Evidence":
        """The same, with more detail in a box of working pixels."""
        return replace(self, analysis=self.analysis.closer(box))

    def scene(self) -> Scene:
        """The model's superpixels, divided along the key's outline, and without the hidden pixels."""
        scene = self.analysis.scene
        if self.key is None and self.visible is None:
            return scene
        labels = scene.labels if self.key is None else 2 * scene.labels + self.key.small_objects
        labels = labels if self.visible is None else np.where(self.visible, labels, -1)
        return scene.relabelled(sspx.as_labels(labels)[0])

    @sspx.cached_property
    def automatic(self) -> Estimate:
        """The subject, with no hints."""
        estimate = self.analysis.automatic
        return self._shown(estimate if self.key is None else self.key.corrected(estimate, whole_subject=True))

    @sspx.cached_property
    def second_opinion(self) -> np.ndarray | None:
        """The light model's saliency, beside another model's. It errs in other ways, so it varies the figures."""
        if self.analysis.model == "light" or self.key is not None:
            return None
        return analyse(self.analysis.picture, model="light").automatic.chance

    def estimate(self, hints: Hints, previous: np.ndarray | None, latest: np.ndarray) -> Estimate:
        """The subject under hints at the working size. `latest` are the points that correct the `previous` mask."""
        estimate = self.analysis.estimate(hints.as_prompts()._replace(previous=previous, latest=latest))
        return self._shown(estimate if self.key is None else self.key.corrected(estimate, whole_subject=False))

    def _shown(self, estimate: Estimate) -> Estimate:
        if self.visible is None:
            return estimate
        small = sample(self.visible, estimate.alternatives.shape[1:])
        return Estimate(estimate.chance * self.visible, estimate.alternatives * small)
