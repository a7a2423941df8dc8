"""Which files of weights a decoder needs, for those who ship one with an .sspx file."""

from pathlib import Path

from sspx.apps.compression.decoding import open_file
from sspx.apps.compression.format.container.framing import open_tile, unpack
from sspx.apps.compression.format.lossy_header import WEIGHTS, split_lossy_stream
from sspx.apps.compression.format.version1.file import unpack_version1
from sspx.apps.compression.format.version1.header import Method


def weight_files(data: bytes | None = None) -> list[Path]:
    """The files of the format's networks: all of them, or those that decoding `data` may read.

    Raises
    ------
    FormatError
        If the data is cut short, damaged or of another format.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> import numpy as np
    >>> [path.name for path in weight_files(compress(np.eye(4, dtype=np.uint8), max_error=0))]
    ['priors-2.npz', 'samples-2.npz']
    """
    if data is None:
        return sorted(WEIGHTS.glob("*.npz"))
    envelope = open_file(data)
    names = {f"priors-{envelope.version}"}
    if envelope.version == 1:
        if unpack_version1(envelope).header.method < Method.SAMPLES:
            names.add("restoration-1")
    else:
        header, tiles = unpack(envelope)
        for streams in (open_tile(header, tile) for tile in tiles):
            if streams.exceptions or streams.samples:
                names.add("samples-2")
            for lossy, _ in (split_lossy_stream(stream, (1, 1, 1)) for stream in streams.lossy if stream):
                if any(lossy.strengths):
                    names.add(f"restoration-2-{'looks' if lossy.is_perceptual else 'psnr'}")
    return [WEIGHTS / f"{name}.npz" for name in sorted(names)]
