"""Feed the decoder files that have valid checksums and nothing else to recommend them.

    NUMBA_BOUNDSCHECK=1 python tests/compression/fuzz.py [ROUNDS]

A ValueError is the only failure allowed. With bounds checks on, a stray index raises IndexError.
"""

import contextlib
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np

from sspx.apps.compression import decompress, describe, read_model
from sspx.apps.compression.container import SIGNATURE, VERSION, _checked_body, _varint, unpack

PINNED = Path(__file__).with_name("pinned")
LARGEST = 200_000  # pixels; larger pictures are legal, and only slower


def seal(body):
    return SIGNATURE + bytes([VERSION]) + _varint(len(body)) + zlib.crc32(body).to_bytes(4) + body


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


def fuzz(n_rounds):
    """Returns how many of the files decoded."""
    rng, n_decoded = np.random.default_rng(0), 0
    bodies = [_checked_body(path.read_bytes()) for path in sorted(PINNED.glob("*.sspx"))]
    for index in range(n_rounds):
        data = seal(mutate(bodies[index % len(bodies)], rng) + rng.bytes(rng.choice([0, 20_000])))
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="error", category=RuntimeWarning):
            shape = unpack(data)[0].shape
            if shape[0] * shape[1] <= LARGEST:
                assert describe(data).shape == decompress(data).shape == shape
                assert read_model(data).labels.shape == shape[:2]
                n_decoded += 1
    return n_decoded


if __name__ == "__main__":
    print(fuzz(int(sys.argv[1]) if len(sys.argv) > 1 else 300), "files decoded, and the rest were refused")
