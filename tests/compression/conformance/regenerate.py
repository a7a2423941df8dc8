"""Write the conformance files of version 2, and the damaged ones, with their manifests.

    python -m tests.compression.conformance.regenerate

Once a version is released, its files only ever gain company: if they fail, the decoder has changed.
"""

import json
from dataclasses import replace
from unittest import mock

import numpy as np
from skimage import data

from sspx.apps.compression import compress, decompress, describe, read_model
from sspx.apps.compression.encoder.container import tiles
from sspx.apps.compression.format.container.file_header import Coding, FileHeader, pack_header
from sspx.apps.compression.format.container.framing import Streams, pack, seal
from tests.compression import sample_streams
from tests.compression.conformance import sections
from tests.compression.conformance.check import HERE, sha256
from tests.compression.pictures import COLS, DEPTH, PHOTO, ROWS, SOFT_ALPHA

FACE, GREY = PHOTO[10:58, 30:86], PHOTO[:90, :110, 1]
LABELS = np.array([-1, 7, 2**40, 7, 0])[(ROWS // 20 + COLS // 30) % 5]
HOLES = (ROWS - 60) ** 2 + (COLS - 30) ** 2 < 200


def with_special_values(dtype):
    image = (GREY[:40, :50] / 16 - 5).astype(dtype)
    image[5:12, 8:20], image[20, :4] = np.nan, [np.inf, -np.inf, -0.0, -999]
    return image


def whole_images():
    """Each is an image and the options of `compress`."""
    rgba, bands = (
        np.dstack([PHOTO[:90, :110], SOFT_ALPHA]),
        np.dstack([FACE, FACE[..., :2] // 3]).astype(np.int16) - 100,
    )
    hot = np.where(HOLES, 0, GREY + np.uint16(29_500))
    hot[3, 3] = 65_535
    cases = {
        "looks": (PHOTO, {"quality": 60}),
        "looks-fine": (PHOTO[10:58, 20:90], {"quality": 95}),
        "looks-coarse": (PHOTO, {"max_bytes": 400}),
        "psnr": (PHOTO, {"psnr": 30}),
        "psnr-fine": (FACE, {"psnr": 42}),
        "grey": (GREY, {"quality": 50}),
        "depth-map": (DEPTH, {"psnr": 48}),
        "one-row": (PHOTO[40:41], {"quality": 40}),
        "saliency": (FACE, {"quality": 50, "saliency": np.eye(2)}),
        "labels": (GREY, {"quality": 30, "labels": LABELS}),
        "labels-lossless": (DEPTH, {"max_error": 0, "labels": DEPTH > 100}),
        "metadata": (FACE[:8, :8], {"metadata": {"title": b"Night", "é": b""}}),
        "preview": (PHOTO, {"max_bytes": 50}),
        "shrunk": (data.astronaut()[:400], {"max_bytes": 300}),
        "soft-alpha": (rgba, {"quality": 40}),
        "rim-alpha": (np.dstack([GREY, (SOFT_ALPHA.clip(112, 143) - 112) * 8]), {"quality": 40}),
        "opaque-alpha": (np.dstack([FACE, np.full_like(FACE[..., 0], 255)]), {"quality": 40}),
        "bounded-alpha": (rgba[::2, ::2], {"max_error": 12}),
        "twelve-bits": (FACE * np.uint16(16), {"quality": 50, "depth": 12}),
        "hot-pixel-and-zeros": (hot, {"quality": 40}),
        "no-data-in-range": (bands, {"quality": 40, "no_data": -60}),
        "bounded-no-data": (bands[:24], {"max_error": 5, "no_data": -60}),
        "bounded-holes": (np.where(HOLES, 0, DEPTH * np.uint16(9) + GREY // 16), {"max_error": 2}),
        "lossless": (FACE, {"max_error": 0}),
        "bounded": (FACE, {"max_error": 3}),
        "repeating": (np.tile(FACE[:9, :13], (8, 8, 1)), {"max_error": 0}),
        "text": (data.text()[:60, :150] // 64 * 85, {"max_error": 0}),
        "class-map": (LABELS % 251 * 100_003, {}),
        "bool": (HOLES, {}),
        "whole-floats": (np.rint(with_special_values(np.float64)), {"max_error": 0}),
        "float32-lossy": (with_special_values(np.float32), {"quality": 50, "no_data": -999}),
        "float16-bounded": (with_special_values(np.float16), {"max_error": 0.25, "no_data": -999}),
    }
    rng = np.random.default_rng(0)
    for name in ("uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "float32", "float64"):
        cases[f"bits-{name}"] = np.frombuffer(rng.bytes(96), name).reshape(2, -1, 2), {"max_error": 0}
    return cases


def tiled_images():
    return {
        "tiles": (np.dstack([PHOTO[:90, :110], SOFT_ALPHA]), {"quality": 30}),
        "tiles-labels": (GREY, {"quality": 10, "labels": LABELS}),
        "tiles-floats": (np.where(HOLES, np.nan, GREY / np.float32(7) - 9), {"quality": 30}),
        "tiles-lossless": (DEPTH, {"max_error": 0}),
        "tiles-shrunk": (data.astronaut()[:400], {"max_bytes": 400}),
    }


def sample_files():
    """A file round each stream of samples that needs no mask."""
    files = {}
    for case in sample_streams.CASES:
        stream, shape, valid, _ = sample_streams.written(case)
        if valid is None:
            header = FileHeader(shape, np.dtype(np.uint32), depth=32, coding=Coding.BITS)
            files[f"samples-{case}"] = pack(header, [Streams(samples=stream)])
    return files


def damaged_files(files):
    """Each is a file and the reason for refusing it."""
    photo, tiled, header = files["looks-coarse"], files["tiles"], FileHeader((8, 8, 3))
    old = (HERE / "version-1" / "photo.sspx").read_bytes()
    required = pack_header(replace(header, sections={"fold": b""})).replace(b"\0fold", b"\1fold")

    def flipped(file, place):
        return file[:place] + bytes([file[place] ^ 4]) + file[place + 1 :]

    return {
        "png": (b"\x89PNG\r\n\x1a\n" + bytes(8), "foreign"),
        "cut-in-frame": (photo[:6], "cut"),
        "cut-in-head": (photo[:-1], "cut"),
        "cut-in-tiles": (tiled[:-1], "cut"),
        "cut-version-1": (old[:100], "cut"),
        "too-long": (photo + b"\0", "damaged"),
        "flipped-head": (flipped(photo, 40), "damaged"),
        "flipped-short-head": (flipped(files["preview"], 20), "damaged"),
        "flipped-tile": (flipped(tiled, len(tiled) - 3), "damaged"),
        "version-3": (photo[:3] + b"\3" + photo[4:], "newer"),
        "unknown-flag": (seal(b"\x08\x08\x80\x80\x01"), "newer"),
        "unknown-coding": (seal(b"\x08\x08\x03"), "newer"),
        "required-section": (seal(required), "newer"),
        "short-header": (seal(b"\x08\x08"), "malformed"),
        "backward-range": (pack(replace(header, ranges=((9, 3),)), [Streams(lossy=[b""])]), "malformed"),
        "huge-tile": (pack(FileHeader((4000, 4000, 3)), [Streams(lossy=[b""])]), "malformed"),
        "huge-exceptions": (
            pack(FileHeader((50_000, 50_000), shrink=64, has_exceptions=True), [Streams(lossy=[b""])]),
            "malformed",
        ),
        "bad-exceptions": (pack(replace(header, has_exceptions=True), [Streams(b"\5\0", lossy=[b""])]), "malformed"),
        "no-rows": (seal(b"\0\x08\0"), "limits"),
        "too-many-pixels": (pack(FileHeader((50_000, 50_000, 3), shrink=100), [Streams(lossy=[b""])]), "limits"),
    }


def expectations(file):
    pixels, labels = decompress(file), read_model(file).labels.astype(np.int64)
    metadata = {name: value.hex() for name, value in describe(file).metadata.items()}
    facts = {"shape": pixels.shape, "dtype": pixels.dtype.name, "sha256": sha256(pixels)}
    return facts | {"labels_sha256": sha256(labels), "metadata": metadata}


def write(folder, entries):
    folder.mkdir(exist_ok=True)
    for path in folder.glob("*.sspx"):
        path.unlink()
    for name, (file, _) in entries.items():
        (folder / f"{name}.sspx").write_bytes(file)
    lines = [f'  "{name}.sspx": {json.dumps(facts)}' for name, (_, facts) in entries.items()]
    (folder / "manifest.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main():
    files = {name: compress(image, **options) for name, (image, options) in whole_images().items()} | sample_files()
    with mock.patch.object(tiles, "TILE_SIDE", 56):
        files |= {name: compress(image, **options) for name, (image, options) in tiled_images().items()}
    unknown = FileHeader((3, 2), ranges=((7, 7),), sections={".later": b"skip this"})
    files["unknown-section"] = pack(unknown, [Streams(lossy=[b""])])
    write(HERE / "version-2", {name: (file, expectations(file)) for name, file in files.items()})
    write(
        HERE / "sections", {name: (file, sections.expectations(file)) for name, file in sections.sound_files().items()}
    )
    damaged = damaged_files(files) | sections.damaged_files()
    write(HERE / "damaged", {name: (file, {"refusal": why}) for name, (file, why) in damaged.items()})


if __name__ == "__main__":
    main()
