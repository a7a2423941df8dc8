"""Phones' HEIC, through pi-heif. Its wheels hold libheif and libde265, under the LGPL, and no GPL encoder."""

from typing import BinaryIO

import numpy as np
import pi_heif

from sspx.files.exif import without_orientation
from sspx.files.meaning import Cicp, Meaning, peak_of
from sspx.files.readers.boxes import walk_boxes
from sspx.files.readers.decoding import Frames, check_size


def open_frames(file: BinaryIO) -> Frames:
    """The primary picture, which libheif turns upright."""
    size = file.seek(0, 2)
    if any(kind == b"mdat" and end > size for kind, _, end in walk_boxes(file)):
        raise EOFError("the pixels end past the end of the file")
    heif = pi_heif.open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    info = heif.info
    codes = info.get("nclx_profile")
    meaning = Meaning(
        peak=peak_of(info["bit_depth"]),
        alpha="premultiplied" if heif.premultiplied_alpha else "straight" if heif.has_alpha else None,
        profile=info.get("icc_profile"),
        cicp=Cicp(codes["color_primaries"], codes["transfer_characteristics"]) if codes else Cicp(),
        exif=without_orientation(info["exif"] or b""),
        other_metadata=("XMP",) * bool(info.get("xmp"))
        + ("further pictures",) * bool(len(heif) > 1 or info.get("depth_images") or info.get("aux")),
    )

    def decode(_: int) -> np.ndarray:
        check_size(*heif.size[::-1])
        return np.array(heif)

    return Frames(1, lambda _: meaning, decode)
