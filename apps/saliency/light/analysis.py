"""The light model's look at a picture."""

import numpy as np
from numpy.typing import ArrayLike

from sspx.apps.saliency.analysis import Estimate, Prompts
from sspx.apps.saliency.boxes import Box
from sspx.apps.saliency.light.cues import measure_cues
from sspx.apps.saliency.light.network import read_subject
from sspx.apps.saliency.pictures import Picture
from sspx.apps.saliency.scene import Scene, separation, survey


class LightAnalysis:
    """An `Analysis` whose estimates are constant on each of 256 superpixels."""

    model = "light"
    resolves_pixels = False

    def __init__(self, picture: Picture, edges: str | ArrayLike) -> None:
        self.picture = picture
        self.scene = survey(picture, edges=edges)
        self.shape = self.scene.labels.shape[0], self.scene.labels.shape[1]
        self.cues = measure_cues(self.scene)
        self.automatic = self.estimate(Prompts())

    def estimate(self, prompts: Prompts) -> Estimate:
        labels, area = self.scene.labels, self.scene.regions.area
        inside, outside = np.zeros((2, len(area)), bool)
        inside[labels[tuple(prompts.inside.T)]] = outside[labels[tuple(prompts.outside.T)]] = True
        if prompts.box is not None:
            boxed = np.bincount(labels[prompts.box.slices].ravel(), minlength=len(area)) / area
            outside |= boxed < boxed.max() / 2
        maps = read_subject(self.cues, inside, outside & ~inside).astype(np.float32).take(labels, 1)
        return Estimate(maps[0], maps[1:])

    def closer(self, box: Box) -> "LightAnalysis":
        return self

    def sees_closely(self, box: Box) -> bool:
        return False

    def separation(self, scene: Scene) -> np.ndarray:
        return separation(scene)
