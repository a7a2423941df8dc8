"""Writing label maps and stacks of them, and reading the human segmentations of BSDS."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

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


def write_labels(path: PathLike, labels: ArrayLike, *, like: Meaning | None = None, no_data: int = -1) -> None:
    """Write labels exactly and atomically, as ``.npy``, ``.tif`` or ``.png``.

    PNG holds 0..65535; anything else is a ValueError, never a wrapped number.

    Parameters
    ----------
    labels : integers of shape (H, W)
    like
        The `files.Meaning` of the image that was segmented. A TIFF gets its georeference.
    no_data
        The label of pixels that were left out, which a TIFF declares: `segment`'s `start_label` less one.

    Examples
    --------
    >>> write_labels("labels.jpg", [[0, 1]])
    Traceback (most recent call last):
    ValueError: labels.jpg must end in one of .npy, .tif, .tiff, .png, which keep labels exact
    """
    labels = np.asarray(labels)
    if Path(path).suffix.lower() not in LABEL_SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(LABEL_SUFFIXES)}, which keep labels exact")
    if labels.ndim != 2 or not labels.size or labels.dtype.kind not in "iu":
        raise ArgumentError("labels", f"must be integers of shape (H, W), got {labels.dtype} of {labels.shape}")
    declared = no_data if no_data >= 0 or labels.dtype.kind == "i" else None
    write_raster(path, Raster(labels[..., None], replace(placed_like(like), no_data=declared)))


@contextlib.contextmanager
def label_stack_writer(
    path: PathLike, *, like: Meaning | None = None, no_data: int = -1
) -> Iterator[Callable[[np.ndarray], object]]:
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
    with atomic_path(path) as draft, draft.open("wb") as file:
        if suffix != ".npy":
            import tifffile

            meaning = replace(placed_like(like), no_data=no_data)
            with tifffile.TiffWriter(file, bigtiff=True) as tiff:
                yield lambda labels: write_page(tiff, np.atleast_3d(labels).astype(np.int32), meaning)
            return
        count = 0

        def append(labels: np.ndarray) -> None:
            nonlocal count
            count += 1
            file.seek(0)  # NumPy pads its header so that the first axis can grow in place
            header = {"descr": "<i4", "fortran_order": False, "shape": (count, *labels.shape)}
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, 2)
            file.write(np.ascontiguousarray(labels, "<i4").data)

        yield append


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
