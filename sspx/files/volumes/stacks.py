"""TIFF stacks: ImageJ's, OME's, and plain ones with a page for each slice."""

import math
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import tifffile

from sspx.files.readers.decoding import RefusalError
from sspx.files.readers.tiff import main_series, open_frames
from sspx.files.volumes.volume import MICROMETRES, Volume, check_volume_size

_SPELLINGS = dict.fromkeys(("um", "μm", "\\u00B5m", "micron", "microns"), "µm") | {"in": "inch", "\\u00C5": "Å"}


def holds_slices(path: Path) -> bool:
    """Whether a TIFF has several pictures, and does not call them moments in time."""
    with path.open("rb") as file, tifffile.TiffFile(file) as tiff:
        axes = tiff.series[0].axes
        if "T" in axes and "Z" not in axes:
            return False
        file.seek(0)
        return open_frames(file).total > 1


def read_stack(path: Path) -> Volume:
    """The stored samples. If no axis is called Z, the only one besides the picture's is taken for it."""
    with path.open("rb") as file:
        frames = open_frames(file)
        file.seek(0)
        tiff = tifffile.TiffFile(file)
        stack = _only_stack(tiff)
        if frames.total == 1 and stack.ndim == 3 and stack.axes[-1] != "S":
            check_volume_size(stack.shape)
            return Volume(stack.asarray(maxworkers=1)[..., None], *_calibration(tiff), is_ome=tiff.is_ome)
        channels = math.prod(size for size, axis in zip(stack.shape, stack.axes, strict=True) if axis in "CS")
        check_volume_size((frames.total, stack.keyframe.imagelength, stack.keyframe.imagewidth, channels))
        first = np.atleast_3d(frames.decode(0))
        samples = np.empty((frames.total, *first.shape), first.dtype)
        for index in range(frames.total):
            picture = np.atleast_3d(frames.decode(index))
            if (picture.shape, picture.dtype) != (first.shape, first.dtype):
                raise RefusalError(f"page {index + 1} differs from the first in size or type; save the stack alone")
            samples[index] = picture
        return Volume(samples, *_calibration(tiff), is_ome=tiff.is_ome)


def _only_stack(tiff: tifffile.TiffFile) -> Any:
    stack, *others = main_series(tiff)
    if others and tiff.is_ome:
        raise RefusalError(f"it holds {len(others) + 1} separate images; save one alone")
    if any(page is None for page in stack):
        raise RefusalError("some of its slices are in other files; save it as one")
    if len([axis for axis in stack.axes if axis not in "YXCS"]) > 1:
        sizes = " × ".join(map(str, stack.shape))
        raise RefusalError(f"its axes are {stack.axes} ({sizes}); save one time point alone, as ZYX or ZCYX")
    return stack


def _calibration(tiff: Any) -> tuple[tuple[float, ...], str | None]:
    """The spacing along z, y and x, and its unit. TIFF's own resolution says nothing of z."""
    sizes: list[Any]
    if tiff.is_ome:
        pixels = next(ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels")).attrib
        if "PhysicalSizeX" not in pixels:
            return (1.0, 1.0, 1.0), None
        names = [name if name in pixels else "PhysicalSizeX" for name in (f"PhysicalSize{axis}" for axis in "ZYX")]
        sizes, units = [pixels[name] for name in names], [pixels.get(f"{name}Unit", "µm") for name in names]
    elif tiff.is_imagej:
        stated, (across, down) = tiff.imagej_metadata, tiff.pages.first.resolution
        sizes = [stated.get("spacing", 1), 1 / (down or 1), 1 / (across or 1)]  # ImageJ leaves out a spacing of 1
        units = [stated.get(name, stated.get("unit")) for name in ("zunit", "yunit", "unit")]
    else:
        return (1.0, 1.0, 1.0), None
    units = [_SPELLINGS.get(unit, unit) for unit in units]
    scales = [1.0] * 3
    if len(set(units)) > 1:
        if not set(units) <= set(MICROMETRES):
            raise RefusalError(f"its axes have the units {units}, which cannot be compared; give them all one")
        scales = [MICROMETRES[unit] / MICROMETRES[units[2]] for unit in units]
    spacing = [abs(float(size)) * scale for size, scale in zip(sizes, scales, strict=True)]
    return tuple(side if 0 < side < np.inf else 1.0 for side in spacing), units[2] if units[2] in MICROMETRES else None


def write_stack(file: BinaryIO, labels: np.ndarray, like: Volume, *, ome: bool) -> None:
    """Write int32 labels that have the axes of `like`. ImageJ's format is used unless they need more than 16 bits."""
    spacing = like.spacing
    if like.nifti_header is not None:
        labels, spacing = labels.T, spacing[::-1]
    low, high = labels.min(), labels.max()
    short = [kind for kind in (np.uint16, np.int16) if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max]
    metadata: dict[str, Any] = {"axes": "ZYX"}
    if ome := ome or not short:
        for axis, side in zip("ZYX", spacing, strict=True):
            unit = "in" if like.unit == "inch" else like.unit or "pixel"
            metadata |= {f"PhysicalSize{axis}": side, f"PhysicalSize{axis}Unit": unit}
        metadata["UUID"] = "00000000-0000-0000-0000-000000000000"  # so that the same labels give the same file
    else:
        labels, ascii_units = labels.astype(short[0]), {"µm": "micron", "Å": "\\u00C5", None: "pixel"}
        metadata |= {"spacing": spacing[0], "unit": ascii_units.get(like.unit, like.unit)}
    tifffile.imwrite(
        file,
        labels,
        ome=ome,
        imagej=not ome,
        metadata=metadata,
        photometric="minisblack",
        compression="zlib",
        resolution=(1 / spacing[2], 1 / spacing[1]),
        resolutionunit="NONE",
        maxworkers=1,
    )
