"""Bad files are refused with a reason, and reading a file needs nothing but the format."""

import ast
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest

import sspx
from sspx.apps import compression
from sspx.apps.compression import FormatError
from sspx.apps.compression.format.container.file_header import FileHeader
from sspx.apps.compression.format.container.framing import Streams, pack, seal, unseal
from tests.compression.conformance.check import HERE

OLD = (HERE / "version-1" / "photo.sspx").read_bytes()
OLD_PACKED = unseal(memoryview((HERE / "version-1" / "packed.sspx").read_bytes())).head
OLD_BOMB = seal(b"\x90\x4e\x90\x4e\x03\x0c\xa0\x00" + bytes(6), version=1)  # 10,000 x 10,000


def blank(shape, **fields):
    """A file of a few bytes that stands for a white image."""
    header = FileHeader(shape, shrink=100, **fields)
    return pack(header, [Streams(lossy=[b""] * len(header.groups))])


@pytest.mark.parametrize(
    "name", ["version-1/photo", "version-2/preview", "version-2/looks-coarse", "version-2/tiles-shrunk"]
)
def test_every_truncation_and_every_flipped_bit_is_refused(name):
    file = (HERE / f"{name}.sspx").read_bytes()
    for length in range(len(file)):
        with pytest.raises(FormatError, match="cut short"):
            compression.decompress(file[:length])
    for bit in range(8 * len(file)):
        with pytest.raises(FormatError, match="damaged" if bit < 8 * (len(file) - 6) else "data"):
            compression.describe((int.from_bytes(file) ^ 1 << bit).to_bytes(len(file)), layers=False)


def test_half_a_checksum_catches_every_flipped_bit_of_a_short_head():
    halves = {zlib.crc32((1 << bit).to_bytes(127)) & 0xFFFF for bit in range(8 * 127)}
    assert zlib.crc32(bytes(127)) & 0xFFFF not in halves


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(30), "not an .sspx file.*PNG"),
        (OLD + b"\0", "past its stated end"),
        (seal(b"\xa0\x9c\x01\xa0\x9c\x01\x03\x0c\xa0\x00", version=1), "outside the limits"),
        (seal(b"\x08\x08\x1b\x0c\xa0\x00", version=1), "malformed header"),
        (seal(bytes(unseal(memoryview(OLD)).head[:60]), version=1), "ends too soon"),
        (seal(bytes(OLD_PACKED[:12]) + bytes(len(OLD_PACKED) - 12), version=1), "malformed LZMA"),
    ],
    ids=range(6),
)
def test_a_refusal_says_why(data, message):
    with pytest.raises(FormatError, match=message):
        compression.decompress(data)


def test_a_short_table_of_labels_is_refused():
    with pytest.raises(FormatError, match="table of labels"):
        compression.read_model(pack(FileHeader((4, 4), has_labels=True), [Streams(label_table=b"\3\0", lossy=[b""])]))


@pytest.mark.parametrize(
    "file",
    [OLD_BOMB, blank((10_000, 10_000, 3)), blank((2000, 2000, 50), dtype=np.dtype(float), depth=0, ranges=((0, 1),))],
    ids=["version 1", "pixels", "bands"],
)
def test_a_few_bytes_cannot_ask_for_gigabytes(file):
    assert len(file) < 50
    tracemalloc.start()
    try:
        for read in (compression.decompress, compression.read_model):
            with pytest.raises(FormatError, match="max_pixels"):
                read(file)
        assert compression.describe(file).shape[0] >= 2000
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_max_pixels_counts_what_is_decoded():
    file = blank((100, 60, 3))
    assert compression.decompress(file, max_pixels=6000).shape == (100, 60, 3)
    assert compression.decompress(file, max_pixels=None).min() == 255
    with pytest.raises(FormatError, match="100 x 60 pixels, and `max_pixels` is 5,999"):
        compression.decompress(file, max_pixels=5999)
    assert compression.decompress(blank((50_000, 50_000)), box=(7, 7, 9, 10)).shape == (2, 3)


@pytest.mark.parametrize(
    "options",
    [
        {"box": (0, 0, 101, 5)},
        {"box": (5, 5, 5, 9)},
        {"box": (-1, 0, 5, 5)},
        {"box": (0, 0, 2.5, 3)},
        {"box": 3},
        {"workers": 0},
        {"max_pixels": 0.5},
    ],
    ids=str,
)
def test_mistakes_are_named(options):
    with pytest.raises(sspx.ArgumentError) as error:
        compression.decompress(blank((100, 60)), **options)
    assert error.value.argument == next(iter(options))


def test_a_refusal_is_a_value_error_and_a_path_is_a_bad_argument():
    assert issubclass(FormatError, ValueError)
    with pytest.raises(sspx.ArgumentError, match="data must be the bytes"):
        compression.decompress("photo.sspx")


def test_the_format_imports_only_itself_and_the_engines_plumbing():
    imports = set()
    for path in (Path(compression.__file__).parent / "format").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imports |= {prefix + alias.name for alias in node.names}
    outside = {
        name for name in imports if name.startswith("sspx") and not name.startswith("sspx.apps.compression.format.")
    }
    records = {"sspx.files.Cicp", "sspx.files.Georeference", "sspx.files.Meaning"}
    assert outside == {"sspx.kernel", "sspx.load_weights", "sspx.serial_blas"} | records


def test_reading_files_loads_no_encoder_module():
    code = """
import pathlib, sys
import sspx.apps.compression.pillow
from sspx.apps import compression
for path in pathlib.Path(sys.argv[1]).glob("version-*/*.sspx"):
    for read in (compression.decompress, compression.describe, compression.read_model, compression.read_metadata):
        read(path.read_bytes())
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", code, HERE], capture_output=True, text=True, check=True).stdout
    assert "sspx.apps.compression.format.lossy" in loaded.split()
    assert [name for name in loaded.split() if name.startswith("sspx.apps.compression.encod")] == []
