"""Feed the decoder mutated files of both versions, whose checksums are valid.

    NUMBA_BOUNDSCHECK=1 python -m tests.compression.conformance.fuzz [ROUNDS [SEED]]

A FormatError is the only failure allowed: NumPy's own ValueErrors and warnings count as faults. With bounds checks on,
an index out of range raises IndexError.
"""

import math
import sys
import warnings
import zlib

import numpy as np

from sspx.apps.compression import FormatError, decompress, describe, read_model
from sspx.apps.compression.format.container.fields import varint
from sspx.apps.compression.format.container.file_header import pack_header
from sspx.apps.compression.format.container.framing import seal, unpack, unseal
from tests.compression.conformance.check import manifest

LARGEST = 700_000  # samples; larger images are legal, and only slower


def mutate(body, rng):
    body = bytearray(body or b"\0")
    place = int(rng.integers(len(body) if rng.random() < 0.6 else min(len(body), 24)))
    match rng.integers(4):
        case 0:
            body[place] ^= 1 << rng.integers(8)
        case 1:
            body[place] = rng.integers(256)
        case 2:
            body[place:] = rng.bytes(rng.integers(6000))
        case 3:
            body[place:] = bytes([rng.choice([0, 255])]) * rng.integers(3000)
    return bytes(body) + rng.bytes(rng.choice([0, 20_000]))


def mutated_file(file, rng):
    """The head is changed; or, in a file of several tiles, the header or one tile."""
    envelope = unseal(memoryview(file))
    if not envelope.tail:
        return seal(mutate(envelope.head, rng), envelope.version)
    header, tiles = unpack(envelope)
    parts = [pack_header(header), *(bytes(tile.data) for tile in tiles)]
    if rng.random() < 0.3:
        parts[0] = mutate(parts[0], rng)[: len(parts[0])]
    else:
        parts[chosen] = mutate(parts[chosen := rng.integers(1, len(parts))], rng)
    index = b"".join(varint(len(body)) + zlib.crc32(body).to_bytes(4) for body in parts[1:])
    return seal(parts[0] + index) + b"".join(parts[1:])


def decodes(data, rng):
    """Whether all readers accept a file, or None if it is too large to try. Each is tried on its own."""
    try:
        shape = describe(data, layers=False).shape
    except FormatError:
        return False
    if math.prod(shape) > LARGEST:
        return None
    corner = (shape[0] - 1, shape[1] - 1, *shape[:2])
    readers = [
        (lambda: decompress(data[: rng.integers(len(data))], partial=True, box=corner), (1, 1, *shape[2:])),
        (lambda: describe(data), shape),
        (lambda: decompress(data), shape),
        (lambda: read_model(data).labels, shape[:2]),
    ]
    accepted = []
    for read, expected in readers:
        try:
            assert read().shape == expected
            accepted.append(True)
        except FormatError:
            accepted.append(False)
    return all(accepted[1:])


def fuzz(n_rounds=300, seed=0):
    """Returns how many of the files decoded, and how many were refused."""
    rng, results = np.random.default_rng(seed), []
    files = [path.read_bytes() for path in (*manifest("version-1"), *manifest("version-2"))]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        for index in range(n_rounds):
            results.append(decodes(mutated_file(files[index % len(files)], rng), rng))
    return results.count(True), results.count(False)


if __name__ == "__main__":
    print("{} decoded, {} refused".format(*fuzz(*map(int, sys.argv[1:]))))
