"""Feed the decoder mutated files whose checksums are valid.

    NUMBA_BOUNDSCHECK=1 python tests/compression/format/fuzz.py [ROUNDS]

A FormatError is the only failure allowed: NumPy's own ValueErrors and warnings count as faults. With bounds checks on,
an index out of range raises IndexError.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

from sspx.apps.compression import FormatError, decompress, describe, read_model
from sspx.apps.compression.format.container.framing import seal, unseal

PINNED = Path(__file__).with_name("pinned")
LARGEST = 200_000  # pixels; larger pictures are legal, and only slower


def mutate(body, rng):
    body, place = bytearray(body), int(rng.integers(len(body) if rng.random() < 0.6 else 10))
    match rng.integers(4):
        case 0:
            body[place] ^= 1 << rng.integers(8)
        case 1:
            body[place] = rng.integers(256)
        case 2:
            body[place:] = rng.bytes(rng.integers(6000))
        case 3:
            body[place:] = bytes([rng.choice([0, 255])]) * rng.integers(3000)
    return bytes(body)


def decodes(data):
    """Whether all three readers accept a file, or None if it is too large to try. Each is tried on its own."""
    try:
        shape = describe(data, layers=False).shape
    except FormatError:
        return False
    if shape[0] * shape[1] > LARGEST:
        return None
    accepted = True
    for read, expected in ((describe, shape), (decompress, shape), (lambda data: read_model(data).labels, shape[:2])):
        try:
            assert read(data).shape == expected
        except FormatError:
            accepted = False
    return accepted


def fuzz(n_rounds):
    """Returns how many of the files decoded, and how many were refused."""
    rng, results = np.random.default_rng(0), []
    bodies = [unseal(memoryview(path.read_bytes())).head for path in sorted(PINNED.glob("*.sspx"))]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        for index in range(n_rounds):
            results.append(
                decodes(seal(mutate(bodies[index % len(bodies)], rng) + rng.bytes(rng.choice([0, 20_000])), 1))
            )
    return results.count(True), results.count(False)


if __name__ == "__main__":
    print("{} decoded, {} refused".format(*fuzz(int(sys.argv[1]) if len(sys.argv) > 1 else 300)))
