"""Reading a volume or its mask, and writing its labels, in the format that a file's name gives."""

from __future__ import annotations

from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.files.atomic import PathLike, atomic_path
from sspx.files.formats import NIFTI_SUFFIXES, VOLUME_SUFFIXES, format_of, suffix_of
from sspx.files.label_maps import as_int32, as_stored_labels
from sspx.files.readers.decoding import RefusalError, decoding
from sspx.files.volumes import nifti
from sspx.files.volumes.volume import Volume, check_volume_size

_SAME_PLACE = 0.1  # in voxels: headers round their numbers, each program in its own way


def read_volume(path: PathLike) -> Volume:
    """Read a NIfTI scan, a TIFF stack, or a ``.npy`` array of three axes and perhaps channels.

    The spacing comes from NIfTI's header, or from ImageJ's or OME's description. NIfTI needs the ``scans`` extra.

    Raises
    ------
    ValueError
        If the file is cut short, too large, or holds several volumes. The message names the file.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     labels = np.zeros((5, 6, 7), int)
    ...     write_volume_labels(path := Path(folder, "a.tif"), labels, like=Volume(labels, (2, 0.5, 0.5), "µm"))
    ...     stack = read_volume(path)
    >>> stack.samples.shape, stack.spacing, stack.unit
    ((5, 6, 7, 1), (2.0, 0.5, 0.5), 'µm')
    """
    path = Path(path)
    path.stat()
    name = "NIfTI" if suffix_of(path) in NIFTI_SUFFIXES else format_of(path).name
    if name not in ("NIfTI", "TIFF", "NumPy"):
        raise ValueError(f"{path} is not a volume, which is a NIfTI scan, a TIFF stack or a NumPy array")
    with decoding(path):
        if name == "TIFF":
            return _stacks().read_stack(path)
        return nifti.read_nifti(path) if name == "NIfTI" else _read_array(path)


def _stacks() -> ModuleType:
    """`sspx segment` asks `is_volume` about every photograph, which should not cost the import of tifffile."""
    from sspx.files.volumes import stacks

    return stacks


def _read_array(path: Path) -> Volume:
    samples = np.load(path, mmap_mode="r")
    if samples.ndim not in (3, 4):
        raise RefusalError(f"a volume has three axes and perhaps channels, but its shape is {samples.shape}")
    check_volume_size(samples.shape)
    return Volume(samples if samples.ndim == 4 else samples[..., None])


def is_volume(path: Path) -> bool:
    """Whether a file is a NIfTI scan or a TIFF stack. One that cannot be opened is not.

    Examples
    --------
    >>> is_volume(Path("scan.nii.gz")), is_volume(Path("missing.tif"))
    (True, False)
    """
    if suffix_of(path) in NIFTI_SUFFIXES:
        return True
    try:
        with decoding(path):
            return format_of(path).name == "TIFF" and _stacks().holds_slices(path)
    except ValueError:
        return False


def read_volume_mask(path: PathLike, like: Volume) -> np.ndarray:
    """Booleans with the axes of `like`, True where a file is not zero. It must lie on the same grid.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(path := Path(folder, "mask.npy"), [[[0, 7]]])
    ...     read_volume_mask(path, Volume(np.ones((1, 1, 2, 1)))).tolist()
    [[[False, True]]]
    """
    found = read_volume(path)
    mask: np.ndarray = np.logical_or.reduce((found.samples > 0) | (found.samples < 0), axis=-1)  # NaN is neither
    if found.nifti_header is not None and like.nifti_header is not None:
        shift = found.nifti_header.get_best_affine() - like.nifti_header.get_best_affine()
        if (abs(shift) @ [*like.shape, 1]).max() > _SAME_PLACE * max(like.spacing):
            raise ValueError(f"{path} lies elsewhere in space than the scan; resample it onto the scan's grid")
    elif (found.nifti_header is None) != (like.nifti_header is None) and suffix_of(Path(path)) != ".npy":
        mask = mask.T
    if mask.shape != like.shape:
        raise ValueError(f"{path} must have the volume's shape {like.shape}, got {mask.shape}")
    return mask


def write_volume_labels(path: PathLike, labels: ArrayLike, *, like: Volume | None = None) -> None:
    """Write a volume's labels exactly and atomically, as ``.nii.gz``, ``.nii``, ``.tif`` or ``.npy``.

    Parameters
    ----------
    labels : integers with three axes
        Those of `like`, or else (z, y, x). They are reversed between NIfTI and TIFF, and kept in ``.npy``. The
        masked voxels of a masked array get -1.
    like
        The volume that was segmented. The labels get its spacing and, from NIfTI to NIfTI, its place in space.

    Examples
    --------
    >>> write_volume_labels("labels.png", [[[0, 1]]])
    Traceback (most recent call last):
    ValueError: labels.png must end in one of .nii.gz, .nii, .npy, .tif, .tiff, which hold a volume
    """
    suffix = suffix_of(Path(path))
    if suffix not in VOLUME_SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(VOLUME_SUFFIXES)}, which hold a volume")
    array = as_int32(as_stored_labels(labels, 3))
    like = like or Volume(array)
    if array.shape != like.shape:
        raise ArgumentError("labels", f"must have the shape of `like`, {like.shape}, got {array.shape}")
    with atomic_path(path) as draft, draft.open("wb") as file:
        if suffix in NIFTI_SUFFIXES:
            nifti.write_nifti(file, array, like, compressed=suffix == ".nii.gz")
        elif suffix == ".npy":
            np.save(file, array)
        else:
            _stacks().write_stack(file, array, like, ome=like.is_ome or Path(path).stem.lower().endswith(".ome"))
