"""Writing label maps and stacks of them, and reading the human segmentations of BSDS."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.files.atomic import PathLike, atomic_path
from sspx.files.formats import LABEL_SUFFIXES, STACK_SUFFIXES
from sspx.files.meaning import Meaning
from sspx.files.raster import Raster
from sspx.files.readers.matlab import read_segmentations
from sspx.files.reading import read_labels
from sspx.files.writers.tiff import write_page
from sspx.files.writing import placed_like, write_raster
from sspx.inputs.gate import is_masked_array


def write_labels(path: PathLike, labels: ArrayLike, *, like: Meaning | None = None, no_data: int = -1) -> None:
    """Write labels exactly and atomically, as ``.npy``, ``.tif`` or ``.png``.

    PNG holds 0..65535; anything else is a ValueError, never a wrapped number.

    Parameters
    ----------
    labels : integers of shape (H, W)
    like
        The `files.Meaning` of the image that was segmented. A TIFF gets its georeference.
    no_data
        The label of pixels that were left out, which a TIFF declares: `segment`'s `start_label` less one. The
        masked pixels of a masked array get it too.

    Examples
    --------
    >>> write_labels("labels.jpg", [[0, 1]])
    Traceback (most recent call last):
    ValueError: labels.jpg must end in one of .npy, .tif, .tiff, .png, which keep labels exact
    """
    if Path(path).suffix.lower() not in LABEL_SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(LABEL_SUFFIXES)}, which keep labels exact")
    labels = as_stored_labels(labels, 2, no_data)
    declared = no_data if no_data >= 0 or labels.dtype.kind == "i" else None
    write_raster(path, Raster(labels[..., None], replace(placed_like(like), no_data=declared)))


@contextlib.contextmanager
def label_stack_writer(
    path: PathLike, *, like: Meaning | None = None, no_data: int = -1
) -> Iterator[Callable[[ArrayLike], None]]:
    """A context manager whose function appends a frame's labels to a (T, H, W) int32 ``.npy`` or a TIFF of T pages.

    Memory stays constant, and the file appears if the block succeeds. `like` and `no_data` are as for
    `write_labels`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with label_stack_writer(Path(folder, "labels.npy")) as append:
    ...         append(np.zeros((2, 3), int))
    ...     np.load(Path(folder, "labels.npy")).shape
    (1, 2, 3)
    """
    suffix = Path(path).suffix.lower()
    if suffix not in STACK_SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(STACK_SUFFIXES)}, which hold a stack of labels")
    meaning, count, shape = replace(placed_like(like), no_data=no_data), 0, None
    with atomic_path(path) as draft, draft.open("wb") as file, contextlib.ExitStack() as opened:
        if suffix != ".npy":
            import tifffile

            tiff = opened.enter_context(tifffile.TiffWriter(file, bigtiff=True))

        def append(labels: ArrayLike) -> None:
            nonlocal count, shape
            frame = as_int32(as_stored_labels(labels, 2, no_data))
            if shape not in (None, frame.shape):
                raise ArgumentError("labels", f"must have the first frame's shape {shape}, got {frame.shape}")
            count, shape = count + 1, frame.shape
            if suffix == ".npy":
                _append_to_npy(file, frame, count)
            else:
                write_page(tiff, frame[..., None], meaning)

        yield append
        if not count:
            raise ValueError(f"{path} would be empty, because no frame was appended")


def _append_to_npy(file: BinaryIO, frame: np.ndarray, count: int) -> None:
    file.seek(0)  # NumPy pads its header so that the first axis can grow in place
    np.lib.format.write_array_header_1_0(file, {"descr": "<i4", "fortran_order": False, "shape": (count, *frame.shape)})
    file.seek(0, 2)
    file.write(np.ascontiguousarray(frame, "<i4").data)


def as_stored_labels(labels: ArrayLike, ndim: int, no_data: int = -1) -> np.ndarray:
    """Check labels that are to be written, and put `no_data` where a masked array hides them."""
    array = np.asarray(labels)
    if array.ndim != ndim or not array.size or array.dtype.kind not in "iu":
        axes = "(H, W)" if ndim == 2 else "(D, H, W)"
        raise ArgumentError("labels", f"must be integers of shape {axes}, got {array.dtype} of {array.shape}")
    if is_masked_array(labels) and np.ma.is_masked(labels):
        signed = np.int32 if np.can_cast(array.dtype, np.int32) else np.int64
        return np.where(labels.mask, signed(no_data), array.astype(signed))
    return array


def as_int32(labels: np.ndarray) -> np.ndarray:
    """Refuse labels that would wrap round."""
    if labels.dtype != np.int32 and not -(2**31) <= int(labels.min()) <= int(labels.max()) < 2**31:
        raise ArgumentError("labels", f"must fit 32-bit integers, got {labels.min()} to {labels.max()}")
    return labels.astype(np.int32, copy=False)


def read_ground_truth(path: PathLike) -> list[np.ndarray]:
    """Read every human segmentation in a BSDS ``.mat`` file, or the single one in a label image.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_labels(Path(folder, "truth.png"), [[1, 2]])
    ...     len(read_ground_truth(Path(folder, "truth.png")))
    1
    """
    return read_segmentations(Path(path)) if Path(path).suffix.lower() == ".mat" else [read_labels(path)]
