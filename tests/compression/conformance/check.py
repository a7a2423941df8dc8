"""The checks for which the decoder is compiled in another way, and which so take too long for the test suite.

    NUMBA_CPU_NAME=generic python -m tests.compression.conformance.check

With that setting it is compiled for the oldest processor of its family, which must change no pixel of the conformance
files of version 2. Then it is compiled with bounds checks, and fed the mutants of `fuzz.py`.
"""

import hashlib
import json
import os
import subprocess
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
    command = [sys.executable, "-m", "tests.compression.conformance.fuzz"]
    sys.exit(", ".join(wrong) or subprocess.call(command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}))
