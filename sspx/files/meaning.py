"""What a file declares about its samples."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from sspx.files.georeference import Georeference
from sspx.summaries import summarise

# Writers round float32's largest number, the commonest no-data value, to as few as six digits.
_NEARLY_LARGEST_FLOAT32 = 3.4028e38
_HDR_TRANSFERS = (16, 18)  # PQ and HLG
_SRGB_IN_PNG = {b"gAMA": [45455], b"cHRM": [31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000]}


class Cicp(NamedTuple):
    """A colour space by the code points of ITU-T H.273. The default is sRGB."""

    primaries: int = 1
    transfer: int = 13


_PLAIN_CICP = (Cicp(), Cicp(2, 2), Cicp(2, 13), Cicp(1, 2))  # sRGB, or left unspecified


@dataclass(frozen=True, eq=False)
class Meaning:
    """What a file declares about its samples. The defaults describe plain grey, sRGB or bands.

    Attributes
    ----------
    model
        "direct" samples are intensities. "converted" ones were CIELAB or the like, and the decoder made them RGB.
    palette : (n, 3) or (n, 4) array, optional
        The colours that the first band indexes.
    indices_are_data
        Whether the palette only displays the numbers, as in TIFF. Elsewhere it may be an optimiser's, in any order.
    peak
        The value of white, where that is below the type's largest: 15 for 4 bits, 4,095 for 12, or a PGM's maxval.
    alpha
        What kind of alpha the last band is. None if it is a colour or a measurement, and "assumed" in an array of two
        or four bands, which cannot say.
    profile, cicp
        The colour space, as an ICC profile or as code points. The profile comes first.
    png_colour
        PNG's gAMA, cHRM and sRGB chunks by name. They are carried along, but not applied.
    lossy
        Whether the compression leaves noise round edges, as JPEG's does.
    no_data
        The value that marks pixels with no measurement.
    orientation
        EXIF's, from 1 to 8.
    exif
        The EXIF block as stored.
    band_names
        As GDAL or OME gives them. A band with no name has an empty one.
    gdal_metadata
        GDAL's XML, which holds the bands' names, scales, offsets and units. Its statistics are left out.
    other_metadata
        The names of what else the file holds, which sspx does not read, such as "XMP".
    """

    model: Literal["direct", "white-is-zero", "CMYK", "converted"] = "direct"
    palette: np.ndarray | None = None
    indices_are_data: bool = False
    peak: int | None = None
    alpha: Literal["straight", "premultiplied", "assumed"] | None = None
    profile: bytes | None = None
    cicp: Cicp | None = None
    png_colour: dict[bytes, bytes] = field(default_factory=dict)
    lossy: bool = False
    no_data: float | None = None
    orientation: int = 1
    georeference: Georeference | None = None
    exif: bytes = b""
    band_names: tuple[str, ...] | None = None
    gdal_metadata: str = ""
    other_metadata: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return summarise(self)

    @property
    def is_plain(self) -> bool:
        """Whether the stored samples are already the image, so that any window of them can be used as it is.

        Otherwise ``Raster(window, meaning).image()`` converts a window, though it does not turn it.
        """
        stretched = self.peak is not None and self.peak < 255
        converted = self.model != "direct" or self.palette is not None or self.alpha == "premultiplied"
        return not (stretched or converted or self.profile or self.cicp or self.orientation != 1)

    @property
    def is_hdr(self) -> bool:
        """Whether the samples are coded by PQ or HLG."""
        return not self.profile and self.cicp is not None and self.cicp.transfer in _HDR_TRANSFERS

    @property
    def has_own_gamma(self) -> bool:
        """Whether `png_colour` would make a viewer show something other than sRGB."""
        return not (self.profile or self.cicp or b"sRGB" in self.png_colour) and any(
            not np.allclose(np.frombuffer(self.png_colour[kind], ">u4"), numbers, rtol=0, atol=100)
            for kind, numbers in _SRGB_IN_PNG.items()
            if kind in self.png_colour
        )

    def missing_from(self, copy: "Meaning") -> list[str]:
        """In words, what this says about the samples and a copy's meaning does not. Metadata is not compared.

        Examples
        --------
        >>> Meaning(peak=15, no_data=0).missing_from(Meaning(no_data=0))
        ['the range of 0 to 15']
        """
        has_palette = self.palette is not None
        lost = {
            "the palette and its indices": has_palette and copy.palette is None,
            f"the range of 0 to {self.peak}": self.peak not in (None, copy.peak) and not has_palette,
            "white as zero": self.model == "white-is-zero" != copy.model,
            "the CMYK inks": self.model == "CMYK" != copy.model,
            "the CIELAB or YCbCr samples": self.model == "converted",
            "the premultiplied colours": self.alpha == "premultiplied" != copy.alpha,
            "the colour profile": self.profile and self.profile != copy.profile,
            "the colour space": not (self.profile or copy.profile) and self.cicp not in (None, copy.cicp, *_PLAIN_CICP),
            "the gamma and primaries": self.has_own_gamma and self.png_colour != copy.png_colour,
            "the no-data value": self.no_data is not None and copy.no_data is None,
            "the place on the map": self.georeference and not copy.georeference,
            "GDAL's metadata": self.gdal_metadata and not copy.gdal_metadata,
        }
        return [what for what, is_lost in lost.items() if is_lost]

    def valid(self, samples: np.ndarray) -> np.ndarray:
        """Which pixels of (H, W, C) samples, or of any window of them, hold data.

        A `no_data` from 0 to 255 may also be part of a colour, so it marks a pixel only if it is in every band. Any
        other value marks it from one band, and so do NaN and infinity.

        Examples
        --------
        >>> samples = np.array([[[0, 0], [0, 5], [-9999, 5]]])
        >>> Meaning(no_data=0).valid(samples).tolist(), Meaning(no_data=-9999).valid(samples).tolist()
        ([[False, True, True]], [[True, True, False]])
        """
        valid = np.ones(samples.shape[:2], bool)
        if self.no_data is None:
            return valid
        may_be_colour, coloured = 0 <= self.no_data <= 255, ~valid
        for band in np.moveaxis(samples, 2, 0):
            if band.dtype == np.float32 and abs(self.no_data) > _NEARLY_LARGEST_FLOAT32:
                differs = np.abs(band) < _NEARLY_LARGEST_FLOAT32
            else:
                differs = band != self.no_data
            coloured |= differs
            valid &= np.isfinite(band) if may_be_colour else np.isfinite(band) & differs
        return valid & coloured


def alpha_by_count(bands: int) -> Literal["straight"] | None:
    """Where nothing says otherwise, the last of two or four bands is alpha."""
    return "straight" if bands in (2, 4) else None


def peak_of(bits: int) -> int | None:
    """`Meaning.peak` for unsigned samples of this depth."""
    return None if bits in (8, 16, 32, 64) else 2**bits - 1
