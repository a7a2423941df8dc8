"""What a file of a volume holds."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sspx.files.readers.decoding import RefusalError
from sspx.inputs import gate
from sspx.summaries import summarise

# The units of length that files name, in micrometres.
MICROMETRES = {"Å": 1e-4, "nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "inch": 25400.0, "m": 1e6}
_MAX_VALUES = 8 * gate.MAX_PIXELS  # over all channels


@dataclass(frozen=True, eq=False)
class Volume:
    """A scan or a stack, with its geometry.

    Attributes
    ----------
    samples : (A, B, C, channels) array
        The axes are in the order of the format's own library: (x, y, z) for NIfTI, and (z, y, x) for TIFF.
    spacing
        The size of a voxel along those axes. It is all ones if the file does not say.
    unit
        Of the spacing, such as "mm" or "µm"; None if the file does not say.
    nifti_header
        nibabel's header, which places a scan in space.
    is_ome
        Whether it came from an OME-TIFF.

    Examples
    --------
    >>> Volume(np.zeros((5, 6, 7, 1)), (3, 1, 1), "µm").shape
    (5, 6, 7)
    """

    samples: np.ndarray
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    unit: str | None = None
    nifti_header: Any = None
    is_ome: bool = False

    def __repr__(self) -> str:
        return summarise(self)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of voxels along each axis."""
        return self.samples.shape[:3]

    def upright(self, array: np.ndarray) -> tuple[np.ndarray, tuple[float, ...]]:
        """A view of the samples or their labels for drawing, and its spacing.

        The axes of a scan then run from head to foot, from front to back, and from the patient's left to right.
        """
        if self.nifti_header is None:
            return array, self.spacing
        from nibabel.orientations import apply_orientation, io_orientation

        orientation = io_orientation(np.nan_to_num(self.nifti_header.get_best_affine()))
        if np.isnan(orientation).any():  # the header gives no directions
            orientation = np.array([[0, 1], [1, 1], [2, 1]])
        spacing = np.array(self.spacing)[orientation[:, 0].argsort()]
        return apply_orientation(array, orientation).swapaxes(0, 2)[::-1, ::-1], tuple(spacing[::-1].tolist())


def check_volume_size(shape: tuple[int, ...]) -> None:
    """Refuse a volume past the limit before decoding it. Its channels come after three axes."""
    if math.prod(shape[:3]) > gate.MAX_PIXELS or math.prod(shape) > _MAX_VALUES:
        raise RefusalError(
            f"{' × '.join(map(str, shape))} is past the limit of {gate.MAX_PIXELS:,} voxels "
            f"and {_MAX_VALUES:,} values; crop it"
        )
