"""The default model's look at a picture: once at all of it, and once more at a small subject."""

import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.saliency.analysis import Estimate, Prompts
from sspx.apps.saliency.boxes import Box
from sspx.apps.saliency.dinov2.backbone import grid_for, patch_tokens
from sspx.apps.saliency.dinov2.prompts import CELL, PROMPT_CELL, prompt_planes
from sspx.apps.saliency.dinov2.transformer import WIDTH
from sspx.apps.saliency.pictures import WORKING_PIXELS, Picture
from sspx.apps.saliency.resizing import fit_shape, sample
from sspx.apps.saliency.scene import BORDER_WEIGHTS, Scene, border_features, make_scene
from sspx.apps.saliency.sessions import run_network
from sspx.apps.saliency.weighting import importance

SUBJECT_HEAD = Path(__file__).with_name("subject.onnx")  # made by training/saliency/subject_head.py
WHOLE_TOKENS = 1000  # more find small parts, at a cost a little over linear
CLOSE_TOKENS = 750
CLOSE_MARGIN = 0.25  # of the subject's size: the context that a close-up keeps round it
CLOSE_SHARE = 0.7  # of the picture's area: a larger close-up would show nothing new
CLOSE_WEIGHT = 0.65  # of the close-up's log-odds against the whole view's
_SURELY_NOT = -20.0  # log-odds
N_SEGMENTS = 1000
SUPERPIXEL_STRENGTH = 2.0  # λ of Eq. 30
BORDERS_AT_ONCE = 128  # few enough for their tokens to stay in the cache


class View(NamedTuple):
    """A window of the picture, as the heads see it."""

    window: Box  # in working pixels
    tokens: np.ndarray  # (rows, cols, 1152)
    pixels: np.ndarray  # (16 rows, 16 cols, 3) uint8

    def read(self, prompts: Prompts) -> list[np.ndarray]:
        """The subject head's log-odds at the window's size, and those of its alternatives at a small one."""
        shape = self.pixels.shape[0] // PROMPT_CELL, self.pixels.shape[1] // PROMPT_CELL
        marks = np.zeros((3, *shape), bool)
        for plane, points in zip(marks, (prompts.inside, prompts.outside, prompts.latest), strict=True):
            cells = (points[self.window.holds(points)] - self.window[:2] + 0.5) * shape / self.window.shape
            plane[tuple(cells.astype(np.intp).T)] = True
        box, previous = np.zeros((2, *shape), np.float32)
        if prompts.box is not None:
            box[prompts.box.relative_to(self.window).scaled(self.window.shape, shape).slices] = 1
        if prompts.previous is not None:
            previous[:] = sspx.resize(prompts.previous[self.window.slices] * np.uint8(255), shape) > 127
        planes = prompt_planes(marks[0], marks[1], marks[2], box, previous)
        log_odds, alternatives = run_network(SUBJECT_HEAD, tokens=self.tokens, picture=self.pixels, prompts=planes)
        return [sspx.resize(log_odds[0], self.window.shape), alternatives]

    def shows(self, prompts: Prompts) -> bool:
        """Whether the window holds all that the user has chosen, and their latest click."""
        boxes = [] if prompts.box is None else [prompts.box]
        if prompts.previous is not None and prompts.previous.any():
            boxes.append(Box.around(prompts.previous))
        points = np.vstack([prompts.inside, prompts.latest])
        return bool(boxes) and all(map(self.window.covers, boxes)) and bool(self.window.holds(points).all())

    def suits(self, subject: Box, shape: tuple[int, int]) -> bool:
        """Whether a new close-up of this subject would be much the same."""
        return self.window.covers(subject.grown(2, shape)) and self.window.area < 2 * window_round(subject, shape).area

    def cuts_off(self, mask: np.ndarray, shape: tuple[int, int]) -> bool:
        """Whether a mask of the window's size reaches a side of it that is not the picture's own."""
        is_inner = np.not_equal(self.window, Box.whole(shape))
        return any(
            side.any()
            for side, inner in zip((mask[0], mask[:, 0], mask[-1], mask[:, -1]), is_inner, strict=True)
            if inner
        )

    def placed(self, planes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Coarse maps of the window's log-odds, as coarse maps of the whole picture's."""
        small = fit_shape(shape, 8 * planes[0].size)
        window, whole = self.window.scaled(shape, small), np.full((len(planes), *small), _SURELY_NOT, np.float32)
        whole[:, *window.slices] = [sspx.resize(plane, window.shape) for plane in planes]
        return whole


def window_round(subject: Box, shape: tuple[int, int]) -> Box:
    """A subject with the context that the heads need."""
    size = np.array(subject.shape)
    return subject.grown(CLOSE_MARGIN * (size + size.max()) / 2 + 4, shape)


def look(picture: Picture, shape: tuple[int, int], window: Box, n_tokens: int) -> View:
    """Run the backbone on a window, given in pixels of a working size, of the full-size picture."""
    grid = grid_for(window.shape, n_tokens)
    pixels = picture.cropped(window.scaled(shape, picture.shape)).rgb((CELL * grid[0], CELL * grid[1]))
    return View(window, patch_tokens(pixels, grid), pixels)


class Dinov2Analysis:
    """An `Analysis` by heads on DINOv2's tokens."""

    model = "dinov2"
    resolves_pixels = True

    def __init__(self, picture: Picture, edges: str | ArrayLike) -> None:
        self.picture, self.edges = picture, edges
        self.shape = fit_shape(picture.shape, WORKING_PIXELS)
        self.whole = look(picture, self.shape, Box.whole(self.shape), WHOLE_TOKENS)
        log_odds, alternatives = self.whole.read(Prompts())
        self.close_up = self._close_up(Box.around(log_odds > 0)) if log_odds.max() > 0 else None
        if self.close_up is not None:
            log_odds = _blended(log_odds, self.close_up.read(Prompts())[0], self.close_up.window)
        self.automatic = _as_estimate(log_odds, alternatives)

    @sspx.cached_property
    def scene(self) -> Scene:
        """Superpixels that are denser on the subject, by Eq. 30 of Wang et al."""
        weights = importance(self.automatic.chance, self.shape, strength=SUPERPIXEL_STRENGTH)
        return make_scene(self.picture.resized(self.shape), self.edges, N_SEGMENTS, weights)

    def estimate(self, prompts: Prompts) -> Estimate:
        if self.close_up is not None and self.close_up.shows(prompts):
            close, alternatives = self.close_up.read(prompts)
            log_odds = np.full(self.shape, _SURELY_NOT, np.float32)
            log_odds[self.close_up.window.slices] = close
            if not self.close_up.cuts_off(close > 0, self.shape):
                return _as_estimate(log_odds, self.close_up.placed(alternatives, self.shape))
        return _as_estimate(*self.whole.read(prompts))

    def closer(self, box: Box) -> "Dinov2Analysis":
        if self.close_up is not None and self.close_up.suits(box, self.shape):
            return self
        other = copy.copy(self)
        other.close_up = self._close_up(box)
        return other

    def sees_closely(self, box: Box) -> bool:
        return self.close_up is not None and self.close_up.window.covers(box)

    @sspx.serial_blas()
    def separation(self, scene: Scene) -> np.ndarray:
        from scipy.special import expit

        return expit(self.border_features(scene) @ sspx.load_weights(BORDER_WEIGHTS)[f"dinov2 {scene.edge_kind}"])

    def border_features(self, scene: Scene) -> np.ndarray:
        """The scene's own features of each border, and the distance between its sides' tokens in each tapped block."""
        tokens, pairs = _pooled(self.whole.tokens, scene), scene.regions.edge_index
        tokens = tokens.reshape(len(tokens), -1, WIDTH)
        distances = np.empty((pairs.shape[1], tokens.shape[1]), np.float32)
        for first in range(0, len(distances), BORDERS_AT_ONCE):
            some = slice(first, first + BORDERS_AT_ONCE)
            steps = np.subtract(*tokens[pairs[:, some]])
            distances[some] = np.einsum("ebc,ebc->eb", steps, steps) / WIDTH
        return np.column_stack([border_features(scene), np.log(distances + 1e-3)])

    def _close_up(self, subject: Box) -> View | None:
        window = window_round(subject, self.shape)
        if window.area > CLOSE_SHARE * self.whole.window.area:
            return None
        return look(self.picture, self.shape, window, CLOSE_TOKENS)


def _pooled(tokens: np.ndarray, scene: Scene) -> np.ndarray:
    """The mean token of each superpixel, over 4 × 4 points in each patch. Its centroid counts as one more."""
    from scipy.sparse import csr_array

    rows, cols, _ = tokens.shape
    labels, n = sample(scene.labels, (4 * rows, 4 * cols)), len(scene.regions.area)
    centres = ((scene.regions.centroid + 0.5) * (rows, cols) / scene.labels.shape).astype(np.intp)
    patches = np.vstack([np.argwhere(labels >= 0) // 4, centres]) @ (cols, 1)
    owners = np.append(labels[labels >= 0], np.arange(n))
    shares = (1 / np.bincount(owners))[owners].astype(np.float32)
    return np.asarray(csr_array((shares, (owners, patches)), (n, rows * cols)) @ tokens.reshape(rows * cols, -1))


def _blended(whole: np.ndarray, close: np.ndarray, window: Box) -> np.ndarray:
    """The close-up counts most in the middle of its window, and fades out towards the sides."""
    fades = (np.minimum(np.minimum(np.arange(side), np.arange(side)[::-1]) / (0.08 * side), 1) for side in window.shape)
    whole = whole.copy()
    whole[window.slices] += CLOSE_WEIGHT * np.outer(*fades).astype(np.float32) * (close - whole[window.slices])
    return whole


def _as_estimate(log_odds: np.ndarray, alternatives: np.ndarray) -> Estimate:
    from scipy.special import expit

    return Estimate(expit(log_odds), expit(alternatives))
