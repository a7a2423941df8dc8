"""Objects with sharp outlines on a plain backdrop, such as parts and logos. There a threshold is exact.

No network resolves every hole, spoke and dot at full size, so the threshold decides which pixels are objects, and the
model only which of the objects are wanted.
"""

from typing import NamedTuple

import numpy as np

import sspx
from sspx.apps.closure.outline.morphology import dilated, pieces_touching
from sspx.apps.saliency import Analysis, Estimate, sample

PLAIN_SHARE = 0.7  # of the frame, that must be of the backdrop's colour; objects may touch the rest
MOST_SPREAD = 12  # levels of 255 by which a backdrop may vary
LEAST_THRESHOLD = 10  # levels from the backdrop's colour; below it lies JPEG's ringing
SHARP = 3  # an outline is sharp where the contrast reaches this many thresholds within an edge's width
SHARP_SHARE = 0.96  # of an object's outline; shadows, hair and white on white are left to the model
HOLE_LIKENESS = 0.35  # thresholds, on average: a hole is of the backdrop's very colour, and a white label is not
WANTED = 0.4  # the mean saliency from which an object is taken whole
PHOTOGRAPH_SHARE = 0.5  # of the picture: a larger object may be a photograph with a margin, and needs more saliency
GROUPING = 0.04  # of the picture's size: objects this near to a wanted one belong to it, as the dot of an "i" does
VETO_SHARE = 0.02  # of the objects' area: if the model is sure of this much that the key drops, the key is wrong


class Key(NamedTuple):
    objects: np.ndarray  # (H, W) bool
    small_objects: np.ndarray  # the working pixels that touch one
    small_backdrop: np.ndarray  # the working pixels of backdrop, holes included
    groups: np.ndarray  # `small_objects`, numbered from 1 in groups of neighbours

    @property
    def edge_width(self) -> int:
        return _edge_width(self.objects.shape)

    def corrected(self, estimate: Estimate, whole_subject: bool) -> Estimate:
        """An estimate with no saliency on the backdrop.

        Without hints, each salient group is taken whole. With them, only each object that is nearly all taken is.
        """
        from scipy import ndimage

        numbers = self.groups if whole_subject else ndimage.label(self.small_objects, np.ones((3, 3)))[0]
        area = np.bincount(numbers.ravel())[1:]
        mean = np.bincount(numbers.ravel(), estimate.chance.ravel())[1:] / area
        least = min(WANTED, mean.max() / 2) if whole_subject else 1 - WANTED
        is_small = area < PHOTOGRAPH_SHARE * numbers.size
        wanted = np.append(False, mean >= np.where(is_small, least, 1 - WANTED / 2))
        taken, shape = wanted[numbers], estimate.alternatives.shape[1:]
        chance = np.where(taken, np.float32(1), estimate.chance * ~self.small_backdrop)
        alternatives = estimate.alternatives * ~sample(self.small_backdrop, shape)
        return Estimate(chance, np.where(sample(taken, shape), np.float32(1), alternatives))

    def explains(self, mask: np.ndarray) -> bool:
        """Whether a figure, at the working size, consists of keyed objects."""
        return bool(np.count_nonzero(mask & self.small_objects) >= SHARP_SHARE * np.count_nonzero(mask))

    def exact_mask(self, mask: np.ndarray) -> np.ndarray:
        """Such a figure at full size."""
        return np.asarray(self.objects & sample(mask | (dilated(mask, 1) & ~self.small_objects), self.objects.shape))


def find_key(analysis: Analysis) -> Key | None:
    """The key of a picture, if it has a plain backdrop and objects that stand out from it all round."""
    from scipy import ndimage

    measured = _contrast_with_backdrop(analysis.picture.pixels)
    if measured is None:
        return None
    contrast, threshold = measured
    objects, backdrop = _objects_and_backdrop(contrast, threshold)
    small_objects = sspx.resize(objects * np.uint8(255), analysis.shape) > 0
    small_backdrop = (sspx.resize(backdrop * np.uint8(255), analysis.shape) > 127) & ~small_objects
    if analysis.resolves_pixels:  # a white shirt before a white wall may have no outline at all
        frame = np.ones(analysis.shape, bool)
        frame[1:-1, 1:-1] = False
        outside = pieces_touching(small_backdrop, frame)
        sure = (analysis.automatic.chance > 0.97) & outside & ~dilated(small_objects, 4)
        if sure.sum() > VETO_SHARE * small_objects.sum():
            return None
    if not small_objects.any():
        return None
    groups = ndimage.label(dilated(small_objects, int(GROUPING * max(analysis.shape) / 2)))[0] * small_objects
    return Key(objects, small_objects, small_backdrop, groups)


def _contrast_with_backdrop(pixels: np.ndarray) -> tuple[np.ndarray, int] | None:
    """Each pixel's greatest difference from the frame's colour in any channel, and the least that means an object."""
    frame = np.vstack([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    colour = np.median(frame, 0).astype(np.uint8)
    spread = int(np.quantile(np.abs(frame.astype(np.int16) - colour).max(1), PLAIN_SHARE))
    if spread > MOST_SPREAD:
        return None
    contrast = np.zeros(pixels.shape[:2], np.uint8)
    for channel, level in zip(np.moveaxis(pixels, -1, 0), colour, strict=True):
        channel = np.ascontiguousarray(channel)
        np.maximum(contrast, np.maximum(channel, level) - np.minimum(channel, level), out=contrast)
    threshold = max(LEAST_THRESHOLD, 3 * spread)
    return (contrast, threshold) if contrast.max() > SHARP * threshold else None


def _objects_and_backdrop(contrast: np.ndarray, threshold: int) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the sharp objects and of the backdrop. Whatever is in neither is left to the model."""
    from scipy import ndimage

    width = _edge_width(contrast.shape)
    plain = contrast <= threshold
    # Plain regions are backdrop if they reach the frame, or are holes: sharp, and truly of the backdrop's colour.
    regions, count = ndimage.label(plain)
    on_frame = np.zeros(count + 1, bool)
    for side in (regions[0], regions[-1], regions[:, 0], regions[:, -1]):
        on_frame[side] = side > 0
    backdrop = on_frame[regions]
    enclosed = plain & ~backdrop
    inner = enclosed & ~dilated(~plain, 1)
    likeness = np.bincount(regions[inner], contrast[inner], count + 1)
    is_hole = likeness <= HOLE_LIKENESS * threshold * np.bincount(regions[inner], minlength=count + 1)
    peak = dilated(contrast, width)
    blunt, far_peak = peak <= SHARP * threshold, dilated(peak, 2 * width)
    is_hole &= _are_sharp(regions, count, enclosed & ~inner, blunt | (peak < far_peak // 2))  # a highlight fades
    backdrop[enclosed] = is_hole[regions[enclosed]]

    objects = ~backdrop
    regions, count = ndimage.label(objects, np.ones((3, 3)))
    objects[~backdrop] = _are_sharp(regions, count, objects & dilated(backdrop, 1), blunt)[regions[objects]]
    # The threshold lies at the foot of a blurred edge, and the outline half-way up.
    edge = objects & dilated(backdrop, width)
    objects[edge] = contrast[edge] > peak[edge] // 2
    return objects, backdrop | (edge & ~objects)


def _are_sharp(regions: np.ndarray, count: int, outline: np.ndarray, blunt: np.ndarray) -> np.ndarray:
    blunt_length, length = (np.bincount(regions[where], minlength=count + 1) for where in (outline & blunt, outline))
    return np.asarray(blunt_length <= (1 - SHARP_SHARE) * length)


def _edge_width(shape: tuple[int, ...]) -> int:
    """The width of a sharp edge in pixels. Larger pictures have blurrier ones."""
    return 3 + min(shape) // 1000
