"""The conformance files of docs/format/sections.md, which `regenerate` writes, and what is expected of them."""

import hashlib
from dataclasses import replace

import imagecodecs
import numpy as np
from PIL import Image

from sspx.apps.compression import compress_raster, decompress_raster, read_meaning
from sspx.apps.compression.decoding import decode_samples
from sspx.apps.compression.format.container.file_header import FileHeader
from sspx.apps.compression.format.container.framing import Streams, pack
from sspx.apps.compression.format.container.sections import pack_meaning
from sspx.files import Cicp, Georeference, Meaning, Raster
from tests.compression.conformance.check import sha256
from tests.compression.pictures import PHOTO

RGB = PHOTO[20:100:20, 10:110:18]
GREY, RGBA = RGB[..., 1:2], np.dstack([RGB, RGB[::-1, :, 0] // 51 * 51])


def sound_files():
    adobe_rgb = imagecodecs.cms_profile("adobergb")
    adobe_rgb = adobe_rgb[:24] + bytes(12) + adobe_rgb[36:]  # without the date
    palette, turned = RGBA.reshape(-1, 4)[:6], Image.Exif()
    turned[274] = 6
    place = Georeference((30, 30, 0), (0, 0, 0, 5e5, -0.25, 0), (), (1, 1, 0, 1, 1026, 34737, 4, 0), (1.5,), "UTM|")
    rasters = {
        "four-bits": Raster(GREY // 16, Meaning(peak=15)),
        "twelve-bits": Raster(RGB * np.uint16(16), Meaning(peak=4095)),
        "peak": Raster(RGB * np.uint16(3), Meaning(peak=1000)),
        "white-is-zero": Raster(GREY // 128, Meaning(model="white-is-zero", peak=1)),
        "cmyk": Raster(RGBA, Meaning(model="CMYK")),
        "premultiplied": Raster(np.minimum(RGBA // 2, RGBA[..., 3:]), Meaning(alpha="premultiplied")),
        "palette": Raster(GREY % 6, Meaning(palette=palette[:, :3])),
        "palette-too-short": Raster(GREY % 9, Meaning(palette=palette)),
        "palette-and-alpha-band": Raster(np.dstack([GREY % 6, GREY]), Meaning(palette=palette, alpha="straight")),
        "palette-deep": Raster(GREY % np.uint16(6), Meaning(palette=palette * np.uint16(250), indices_are_data=True)),
        "icc": Raster(RGB, Meaning(profile=adobe_rgb)),
        "icc-runs": Raster(RGB, Meaning(profile=Raster(RGB, Meaning(cicp=Cicp(9, 13))).profile())),
        "icc-grey": Raster(GREY, Meaning(profile=Raster(GREY, Meaning(cicp=Cicp(1, 17))).profile())),
        "icc-broken": Raster(RGB, Meaning(profile=b"not a profile")),
        "cicp": Raster(RGB, Meaning(cicp=Cicp(12, 13))),
        "png-chunks": Raster(RGB, Meaning(png_colour={b"gAMA": b"\0\0\xb1\x8f", b"cHRM": bytes(32), b"sRGB": b"\0"})),
        "orientation": Raster(RGB, Meaning(orientation=6)),
        "place": Raster(GREY, Meaning(georeference=place, no_data=0)),
        "gdal": Raster(GREY, Meaning(gdal_metadata='<GDALMetadata><Item name="unit">°C</Item></GDALMetadata>')),
    }
    files = {name: compress_raster(raster, max_error=0) for name, raster in rasters.items()}
    files["cicp-lossy"] = compress_raster(Raster(PHOTO[30:42, 50:66], Meaning(cicp=Cicp(12, 13))), quality=50)
    for name, data in {"icc_profile": adobe_rgb, "exif": turned.tobytes()}.items():
        files[f"user-{name}"] = compress_raster(Raster(RGB, Meaning()), max_error=0, metadata={name: data})
    return files


def damaged_files():
    """Each is a file and the reason for refusing it."""
    palette = pack_meaning(Meaning(palette=np.uint8([[1, 2, 3]])))[".palette"]
    cases = {
        "unknown-model": {".model": b"\3\0\0"},
        "short-model": {".model": b"\1"},
        "cmyk-of-one-band": {".model": b"\2\0\0"},
        "inverted-palette": {".model": b"\1\0\0", ".palette": palette},
        "short-palette": {".palette": b"\0\2" + palette[2:]},
        "run-past-the-profile": {".icc": b"\3\1\0\2" + palette[2:]},
    }
    return {
        f"section-{name}": (
            pack(FileHeader((2, 2), sections=sections), [Streams(lossy=[b""])]),
            "newer" if name == "unknown-model" else "malformed",
        )
        for name, sections in cases.items()
    }


def expectations(file):
    samples, raster = decode_samples(file, None, False, None, 1)[1], decompress_raster(file)
    facts = {"shape": list(samples.shape), "dtype": samples.dtype.name, "sha256": sha256(samples)}
    facts |= {"meaning": in_json(read_meaning(file)), "picture_shape": list(raster.samples.shape[:2])}
    facts["picture"] = as_rgba(replace(raster, meaning=replace(raster.meaning, profile=None, cicp=None)).direct())
    return facts | ({"srgb": as_rgba(raster.in_srgb())} if raster.meaning.profile or raster.meaning.cicp else {})


def in_json(meaning):
    converters = {
        "palette": np.ndarray.tolist,
        "profile": lambda profile: hashlib.sha256(profile).hexdigest(),
        "cicp": list,
        "png_colour": lambda chunks: {kind.decode(): data.hex() for kind, data in chunks.items()},
        "georeference": lambda place: [part if isinstance(part, str) else list(part) for part in place],
    }
    return {
        name: converters.get(name, lambda value: value)(value)
        for name, value in vars(meaning).items()
        if name != "exif" and repr(value) != repr(getattr(Meaning(), name))
    }


def as_rgba(raster):
    levels = np.rint(raster.samples * (255 / (raster.meaning.peak or np.iinfo(raster.samples.dtype).max))).astype("u1")
    return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels).convert("RGBA").tobytes().hex()
