"""The human segmentations in a BSDS ``.mat`` file: `groundTruth`, as a cell array of structs or as a struct array."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sspx.files.readers.decoding import RefusalError, decoding


def read_segmentations(path: Path) -> list[np.ndarray]:
    """Each person's labels, as int32."""
    with path.open("rb") as file, decoding(path):
        version_7_3 = file.read(128)[124:] in (b"\0\2IM", b"\2\0MI")
        file.seek(0)
        found = _read_hdf5(file) if version_7_3 else _read_classic(file)
        if not found or any(labels.ndim != 2 or labels.dtype.kind not in "biuf" for labels in found):
            raise RefusalError("it has no groundTruth{i}.Segmentation, so it is not a BSDS file")
    return [labels.astype(np.int32, order="C") for labels in found]


def _read_classic(file: BinaryIO) -> list[np.ndarray]:
    from scipy.io import loadmat

    def collect(node: np.ndarray) -> list[np.ndarray]:
        if "Segmentation" in (node.dtype.names or ()):
            return list(node["Segmentation"].ravel())
        return [labels for cell in node.ravel() for labels in collect(cell)] if node.dtype == object else []

    return collect(loadmat(file).get("groundTruth", np.empty(0)))


def _read_hdf5(file: BinaryIO) -> list[np.ndarray]:
    """Version 7.3 stores matrices transposed, and cells and the fields of struct arrays as references."""
    import h5py

    def collect(node: Any, in_field: bool) -> list[np.ndarray]:
        if isinstance(node, h5py.Group):
            return collect(node["Segmentation"], True) if "Segmentation" in node else []
        if h5py.check_ref_dtype(node.dtype):
            return [labels for reference in node[()].ravel() for labels in collect(content[reference], in_field)]
        return [node[()].T] if in_field else []

    try:
        content = h5py.File(file)
    except OSError as error:
        raise RefusalError(f"it is a MATLAB 7.3 file that HDF5 cannot open; save it again with -v7: {error}") from None
    with content:
        return collect(content["groundTruth"], False) if "groundTruth" in content else []
