"""A file's stored samples with their meaning, and the four views of them: image, labels, mask and weights."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sspx.files import colour
from sspx.files.meaning import Cicp, Meaning, alpha_by_count
from sspx.inputs.gate import index_labels
from sspx.summaries import summarise


@dataclass(frozen=True, eq=False)
class Raster:
    """The samples that a file stores, and what they mean.

    Only `image` manages colour. To `labels`, `mask` and `weights` the samples are data.

    Attributes
    ----------
    samples : (H, W, C) array
        Turned upright, and otherwise as stored. A view may share their memory.
    meaning : Meaning

    Examples
    --------
    >>> four_bits = Raster(np.uint8([[[0], [1], [15]]]), Meaning(peak=15))
    >>> four_bits.image().tolist(), four_bits.labels().tolist(), four_bits.mask().tolist()
    ([[0, 17, 255]], [[0, 1, 15]], [[False, True, True]])
    """

    samples: np.ndarray
    meaning: Meaning

    def __repr__(self) -> str:
        return summarise(self)

    def valid(self) -> np.ndarray | None:
        """Which pixels hold data, as (H, W) booleans, or None if all do."""
        if self.meaning.no_data is None:
            return None
        valid = self.meaning.valid(self.samples)
        return None if valid.all() else valid

    def image(self) -> np.ndarray:
        """The picture in sRGB with straight alpha, as (H, W) or (H, W, C), and masked where it has no data."""
        pixels = self.in_srgb().samples
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
        return self.masked(np.require(pixels, requirements=["C", "W", "E"]))

    def masked(self, pixels: np.ndarray) -> np.ndarray:
        """An (H, W) or (H, W, C) array of this size, masked where the raster has no data. Unchanged if all is data."""
        if (valid := self.valid()) is None:
            return pixels
        missing = np.repeat(~valid, pixels.size // valid.size).reshape(pixels.shape)
        return np.ma.masked_array(pixels, missing, fill_value=self._fill_value(pixels.dtype))

    def direct(self) -> "Raster":
        """The same picture as intensities with straight alpha, still in the file's own colour space.

        Palettes are expanded, and CMYK becomes sRGB. Fewer than 8 bits are stretched to 0..255. Deeper samples keep
        their values, unless the file names a colour space: then they fill 16 bits.
        """
        samples, meaning = self.samples, self.meaning
        if meaning.is_plain:
            return self
        if meaning.palette is not None:
            samples, meaning = _expand_palette(samples, meaning)
        if meaning.peak and (meaning.peak < 255 or meaning.profile or meaning.cicp or meaning.model == "CMYK"):
            samples, meaning = colour.stretch(samples, meaning.peak), replace(meaning, peak=None)
        white = meaning.peak or colour.white_of(samples.dtype)
        if meaning.alpha == "premultiplied":
            samples, meaning = colour.straighten_alpha(samples, white), replace(meaning, alpha="straight")
        if meaning.model == "white-is-zero" and samples.dtype.kind == "u":
            samples = np.dstack([white - samples[..., 0], samples[..., 1:]])
        elif meaning.model == "CMYK":
            samples, meaning = colour.cmyk_to_srgb(samples, meaning.profile), replace(meaning, profile=None)
        no_data = meaning.no_data if samples is self.samples else None  # it marks stored samples only
        return Raster(samples, replace(meaning, model="direct", no_data=no_data))

    def in_srgb(self) -> "Raster":
        """`direct`, with its colours converted to sRGB."""
        direct = self.direct()
        samples = colour.to_srgb(direct.samples, direct.meaning)
        no_data = direct.meaning.no_data if samples is direct.samples else None
        return Raster(samples, replace(direct.meaning, profile=None, cicp=None, no_data=no_data))

    def profile(self) -> bytes | None:
        """The file's ICC profile, or one that says the same as its code points. None stands for sRGB."""
        return colour.profile_of(self.meaning, grey=self._is_grey)

    def code_points(self) -> Cicp | None:
        """The file's code points, or those of its profile if that is sRGB or Display P3 in effect; otherwise None."""
        return colour.code_points_of(self.meaning, grey=self._is_grey)

    @property
    def _is_grey(self) -> bool:
        return self.samples.shape[2] < 3 and self.meaning.palette is None

    def labels(self) -> np.ndarray:
        """Integers of shape (H, W): a palette's indices, grey values as stored, or a number for each colour.

        In a float image, pixels with no data get -1.
        """
        if self.meaning.lossy:
            raise ValueError("it is a JPEG or a lossy .sspx file, which blurs labels; save them as PNG, TIFF or .npy")
        samples = self.samples
        if samples.dtype.kind == "f":
            samples = np.where(self.meaning.valid(samples)[..., None], samples, -1)
            if not (np.isfinite(samples).all() and np.array_equal(samples, np.rint(samples))):
                raise ValueError("it holds fractions or NaN, so it is not a label map")
        colours, alpha = _split_alpha(samples, self.meaning)
        labels, *others = np.moveaxis(colours, 2, 0)
        if not all(np.array_equal(band, labels) for band in others):
            labels = functools.reduce(_number_pairs, others, labels)
        if alpha is not None and (pairs := _number_pairs(labels, alpha)).max() > _ranks(labels).max():
            labels = pairs  # alpha tells apart pixels of one colour
        fits = -(2**31) <= int(labels.min()) <= int(labels.max()) < 2**31
        return labels.astype(np.int32 if fits else np.int64, order="C")

    def mask(self) -> np.ndarray:
        """Booleans of shape (H, W): what is not zero or, on a transparent background, what is painted.

        Pixels with no data, or with NaN, are False.
        """
        colours, alpha = self._data()
        if alpha is not None and not alpha.all():
            marked = alpha != 0
        elif self.meaning.lossy:
            marked = _across_bands(np.maximum, colours) > colours.max() / 2
        else:
            marked = _across_bands(np.logical_or, colours != 0)
        if self.meaning.palette is not None and marked.min() == marked.max() and np.ptp(self.samples[..., 0]):
            marked = self.samples[..., 0] != 0  # the palette has no black, or nothing else
        if colours.dtype.kind == "f":
            marked &= ~_across_bands(np.logical_or, np.isnan(colours))
        return marked & self.meaning.valid(self.samples)

    def weights(self) -> np.ndarray:
        """A map of shape (H, W): the mean of the colours, times the opacity. Pixels with no data get its minimum."""
        colours, alpha = self._data()
        valid = self.valid()
        if valid is not None:
            colours = np.where(valid[..., None], colours, colours[valid].min() if valid.any() else 0)
        plane, count = colours[..., 0], colours.shape[2]
        if count > 1:
            plane = _across_bands(functools.partial(np.add, dtype=np.float32), colours) / np.float32(count)
        return np.array(plane) if alpha is None else plane * (alpha / np.float32(alpha.max() or 1))

    def _fill_value(self, dtype: np.dtype) -> float | None:
        """The no-data value, where the type can hold it."""
        with np.errstate(all="ignore"):
            fill = np.array(self.meaning.no_data).astype(dtype).item()
        return fill if dtype.kind == "f" or fill == self.meaning.no_data else None

    def _data(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The numbers that a mask or a map is made of, and their alpha."""
        meaning = self.meaning
        has_colour_palette = meaning.palette is not None and not meaning.indices_are_data
        if has_colour_palette or meaning.model == "CMYK" or meaning.alpha == "premultiplied":
            direct = Raster(self.samples, replace(meaning, profile=None)).direct()
            return _split_alpha(direct.samples, direct.meaning)
        return _split_alpha(self.samples, meaning)


def _expand_palette(samples: np.ndarray, meaning: Meaning) -> tuple[np.ndarray, Meaning]:
    assert meaning.palette is not None
    black = np.array([[0, 0, 0, colour.white_of(meaning.palette.dtype)]], meaning.palette.dtype)
    table = np.vstack([meaning.palette, black[:, : meaning.palette.shape[1]]])  # for indices past the end
    colours = table.take(samples[..., 0], axis=0, mode="clip")
    if samples.shape[2] > 1:
        others = colour.stretch(samples[..., 1:], meaning.peak or colour.white_of(samples.dtype), colours.dtype)
        colours = np.dstack([colours[..., :3], others])
    alpha = meaning.alpha if samples.shape[2] > 1 else alpha_by_count(colours.shape[2])
    return colours, replace(meaning, palette=None, indices_are_data=False, peak=None, alpha=alpha)


def _split_alpha(samples: np.ndarray, meaning: Meaning) -> tuple[np.ndarray, np.ndarray | None]:
    """Colours, and alpha unless it is absent or evenly opaque."""
    if not meaning.alpha:
        return samples, None
    alpha = samples[..., -1]
    return samples[..., :-1], None if 0 < alpha.min() == alpha.max() else alpha


def _across_bands(combine: Callable[..., np.ndarray], samples: np.ndarray) -> np.ndarray:
    """Reduce (H, W, C) to (H, W). NumPy's own reductions are several times slower along a short last axis."""
    return functools.reduce(combine, np.moveaxis(samples, 2, 0))


def _number_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number from 0 for each pair of values that occurs, in ascending order."""
    first, second = _ranks(first), _ranks(second)
    count = int(second.max()) + 1
    if (int(first.max()) + 1) * count >= 2**31:
        first = first.astype(np.int64)
    return index_labels(first * count + second)[0]


def _ranks(band: np.ndarray) -> np.ndarray:
    """Each whole number's position among those that occur."""
    if band.dtype.kind not in "bu":
        band = band.astype(np.int64)
        band -= band.min()
    return index_labels(band)[0]
