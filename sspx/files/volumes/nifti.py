"""NIfTI-1 and NIfTI-2, through nibabel."""

import contextlib
import gzip
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sspx.extras import require
from sspx.files.readers.decoding import RefusalError
from sspx.files.volumes.volume import MICROMETRES, Volume, check_volume_size

_UNITS = {"micron": "µm", "mm": "mm", "meter": "m"}


def read_nifti(path: Path) -> Volume:
    """A scan in its real values, such as Hounsfield units. Axes after the third become channels."""
    image = _nibabel().load(path, mmap=False)
    header, shape, stored = image.header, (*image.shape, 1, 1), image.get_data_dtype()
    check_volume_size(image.shape)
    if stored.kind == "c":
        raise RefusalError("it holds complex numbers; save their magnitude")
    if stored.names:
        from numpy.lib.recfunctions import structured_to_unstructured

        samples = structured_to_unstructured(image.dataobj.get_unscaled())
    else:
        is_scaled = (image.dataobj.slope, image.dataobj.inter) != (1, 0)
        samples = np.asarray(image.dataobj, np.result_type(stored, np.float32) if is_scaled else None)
    spacing = tuple(float(side) if 0 < side < np.inf else 1.0 for side in header["pixdim"][1:4])
    unit = _UNITS.get(_nibabel().nifti1.unit_codes.label.get(int(header["xyzt_units"]) % 8))
    return Volume(samples.reshape(*shape[:3], -1, order="F"), spacing, unit, header)


def write_nifti(file: BinaryIO, labels: np.ndarray, like: Volume, *, compressed: bool) -> None:
    """Write int32 labels that have the axes of `like`."""
    nibabel = _nibabel()
    if like.nifti_header is None:
        # A stack's x and y run to the left and the back of NIfTI's space, which is where ITK puts them.
        sizes = np.multiply(like.spacing[::-1], MICROMETRES.get(like.unit or "", 1e3) / 1e3)
        kind = nibabel.Nifti1Image if max(labels.shape) < 2**15 else nibabel.Nifti2Image
        image = kind(labels.T, np.diag([-sizes[0], -sizes[1], sizes[2], 1]))
        image.header.set_xyzt_units("mm" if like.unit in MICROMETRES else None)
    else:
        kind = nibabel.Nifti2Image if isinstance(like.nifti_header, nibabel.Nifti2Header) else nibabel.Nifti1Image
        image = kind(labels, None)
        for field in like.nifti_header:  # the geometry alone: the rest is about the intensities or the patient
            if field.startswith(("pixdim", "xyzt_units", "qform", "sform", "quatern", "qoffset", "srow")):
                image.header[field] = like.nifti_header[field]
    image.header.set_intent("label")
    with gzip.GzipFile("", "wb", 1, file, mtime=0) if compressed else contextlib.nullcontext(file) as stream:
        image.to_stream(stream)


def _nibabel() -> Any:
    return require("nibabel", "scans", purpose="NIfTI")
