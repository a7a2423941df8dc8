"""Decode the conformance files of version 2, and name those whose pixels differ from the manifest's.

    NUMBA_CPU_NAME=generic python -m tests.compression.conformance.check

With that setting the decoder is compiled for the oldest processor of its family, which must change nothing.
"""

import hashlib
import json
import sys
from pathlib import Path

from sspx.apps.compression import decompress

HERE = Path(__file__).parent


def manifest(folder):
    """From each file's path to what is expected of it."""
    entries = json.loads((HERE / folder / "manifest.json").read_text(encoding="utf-8"))
    return {HERE / folder / name: facts for name, facts in entries.items()}


def sha256(array):
    """Of the samples in raster order, little-endian."""
    return hashlib.sha256(array.astype(array.dtype.newbyteorder("<")).tobytes()).hexdigest()


if __name__ == "__main__":
    files = manifest("version-2")
    wrong = [path.name for path, facts in files.items() if sha256(decompress(path.read_bytes())) != facts["sha256"]]
    print(f"{len(files) - len(wrong)} of {len(files)} files give the expected pixels")
    sys.exit(", ".join(wrong) or 0)
