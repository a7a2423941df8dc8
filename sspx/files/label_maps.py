"""Label maps on disk: numbers to be kept exactly, not colours to be managed."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sspx.files.atomic import PathLike, atomic_path
from sspx.files.decoding import RefusalError, check_size, decoding, orientation_of, turn_upright
from sspx.files.formats import LABEL_SUFFIXES, STACK_SUFFIXES, decoder_for
from sspx.files.reading import read_image
from sspx.files.writing import write_image


def write_labels(path: PathLike, labels: ArrayLike) -> None:
    """Write labels exactly and atomically, as ``.npy``, ``.tif`` or ``.png``.

    PNG holds 0..65535; anything else is a ValueError, never a wrapped number.

    Examples
    --------
    >>> write_labels("labels.jpg", [[0, 1]])
    Traceback (most recent call last):
    ValueError: labels.jpg must end in one of .npy, .tif, .tiff, .png, which keep labels exact
    """
    labels = np.asarray(labels)
    if Path(path).suffix.lower() not in LABEL_SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(LABEL_SUFFIXES)}, which keep labels exact")
    if labels.ndim != 2 or labels.dtype.kind not in "iu":
        raise ValueError(f"labels must be integers of shape (H, W), got {labels.dtype} of {labels.shape}")
    write_image(path, labels)


@contextlib.contextmanager
def label_stack_writer(path: PathLike) -> Iterator[Callable[[np.ndarray], object]]:
    """Give a function that appends a frame's labels to a (T, H, W) int32 ``.npy`` or a TIFF of T pages.

    Memory stays constant, and the file appears when the block ends well.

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

            with tifffile.TiffWriter(file, bigtiff=True) as tiff:
                yield lambda labels: tiff.write(labels.astype(np.int32), compression="zlib", metadata=None)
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


def read_labels(path: PathLike) -> np.ndarray:
    """Read a label map as integers of shape (H, W).

    A palette image gives its indices, a grey one its values, and a colour one a number for each colour. JPEG is
    refused, because it invents values along every border.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_labels(Path(folder, "labels.png"), [[0, 300]])
    ...     read_labels(Path(folder, "labels.png")).tolist()
    [[0, 300]]
    """
    path = Path(path)
    if decoder_for(path) == "Pillow":
        with decoding(path), Image.open(path) as picture:
            if picture.format in ("JPEG", "MPO"):
                raise RefusalError("it is a JPEG, which blurs labels; save them as PNG, TIFF or .npy")
            if picture.mode in ("P", "L") and getattr(picture, "n_frames", 1) == 1:
                check_size(picture.height, picture.width)
                return turn_upright(np.asarray(picture), orientation_of(picture)).astype(np.int32)
    values = np.atleast_3d(read_image(path))
    if values.dtype.kind == "f" and not (np.isfinite(values).all() and np.array_equal(values, np.rint(values))):
        raise ValueError(f"{path} holds fractions or NaN, so it is not a label map")
    labels = values[..., 0].astype(np.int64)
    colours = values[..., :-1] if values.shape[2] in (2, 4) and np.ptp(values[..., -1]) == 0 else values
    if (colours != colours[..., :1]).any():
        for channel in np.moveaxis(colours, 2, 0)[1:].astype(np.int64):
            combined = labels * (np.ptp(channel) + 1) + channel
            labels = np.unique(combined, return_inverse=True)[1].reshape(labels.shape)
    return labels.astype(np.int32) if np.abs(labels).max() < 2**31 else labels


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
    if Path(path).suffix.lower() != ".mat":
        return [read_labels(path)]
    from scipy.io import loadmat

    with Path(path).open("rb") as file, decoding(Path(path)):
        content = loadmat(file)
    try:
        return [person["Segmentation"][0, 0].astype(np.int32) for person in content["groundTruth"].ravel()]
    except (KeyError, IndexError, ValueError):
        raise ValueError(f"{path} has no groundTruth{{i}}.Segmentation, so it is not a BSDS file") from None
