"""From the colours that a file stores to sRGB. Little CMS converts profiles and wide gamuts; FFmpeg, HDR."""

import contextlib
import functools
import threading
from fractions import Fraction
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import DTypeLike

from sspx.extras import require
from sspx.files.meaning import Cicp, Meaning

# A profile that moves no probe colour by more than this many 8-bit levels is sRGB under another name. Converting
# through it would only add rounding errors to the user's pixels.
_SAME_AS_SRGB = 1
_PROBE_LEVELS = np.arange(0, 256, 15, dtype=np.uint8)

# ITU-T H.273. Viewers show the primaries and transfer functions of ordinary video, and unspecified ones, as sRGB.
_SRGB_PRIMARIES, _SRGB_TRANSFERS = (0, 1, 2, 3, 5, 6, 7), (0, 1, 2, 3, 6, 7, 13, 14, 15)
_D65, _P3 = (0.3127, 0.329), ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
_CHROMATICITIES = {  # the white point, then red, green and blue
    **dict.fromkeys(_SRGB_PRIMARIES, (_D65, (0.64, 0.33), (0.3, 0.6), (0.15, 0.06))),
    9: (_D65, (0.708, 0.292), (0.17, 0.797), (0.131, 0.046)),  # BT.2020
    11: ((0.314, 0.351), *_P3),  # DCI-P3
    12: (_D65, *_P3),  # Display P3
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_DISPLAY_P3 = Cicp(primaries=12)


def to_srgb(samples: np.ndarray, meaning: Meaning) -> np.ndarray:
    """Convert the grey or RGB bands of (H, W, C) intensities. As in browsers, an unfit profile is ignored."""
    count = 1 if samples.shape[2] < 3 else 3
    if samples.dtype not in (np.uint8, np.uint16) and (meaning.profile or not meaning.cicp):
        return samples
    if meaning.cicp and meaning.is_hdr:
        convert = functools.partial(_hdr_to_srgb, cicp=meaning.cicp)
    elif (profile := profile_of(meaning, grey=count == 1)) and _changes_colours(profile, count):
        convert = functools.partial(_transform, profile=profile)
    else:
        return samples
    if samples.dtype.kind == "f":
        samples = stretch(samples, 1, np.uint16)
    colours = convert(samples[..., :count])
    return colours if samples.shape[2] == count else np.dstack([colours, samples[..., count:]])


def profile_of(meaning: Meaning, *, grey: bool) -> bytes | None:
    """The file's ICC profile, or one that says the same as its code points. None stands for sRGB."""
    if meaning.profile or not meaning.cicp or code_points_of(meaning, grey=grey) == Cicp():
        return meaning.profile
    return build_profile(meaning.cicp, grey)


def build_profile(
    cicp: Cicp,
    grey: bool,
    white: tuple[float, float] | None = None,
    primaries: list[tuple[float, float]] | None = None,
    gamma: float | None = None,
) -> bytes:
    """An ICC profile for code points of standard dynamic range. Chromaticities or a gamma override theirs."""
    if cicp.primaries not in _CHROMATICITIES or cicp.transfer not in (*_SRGB_TRANSFERS, *_GAMMAS):
        raise ValueError(
            f"its colours have CICP primaries {cicp.primaries} and transfer function {cicp.transfer}, "
            "which sspx cannot convert; save it in sRGB"
        )
    coded_white, *coded_primaries = _CHROMATICITIES[cicp.primaries]
    options: dict[str, Any] = {"whitepoint": [*(white or coded_white), 1]}
    if not grey:
        options["primaries"] = [number for x, y in primaries or coded_primaries for number in (x, y, 1)]
    if gamma := gamma or _GAMMAS.get(cicp.transfer):
        options["gamma"] = gamma
    else:
        signal = np.linspace(0, 1, 256)
        linear = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
        options["transferfunction"] = stretch(linear, 1, np.uint16)
    profile = imagecodecs.cms_profile("gray" if grey else "rgb", **options)
    return profile[:24] + bytes(12) + profile[36:]  # without the date, so that the same input gives the same output


def code_points_of(meaning: Meaning, *, grey: bool) -> Cicp | None:
    """The code points of a colour space: sRGB's for all that is shown like it, and None if a profile matches none."""
    count = 1 if grey else 3
    if not meaning.profile:
        cicp = meaning.cicp or Cicp()
        return Cicp() if cicp.primaries in _SRGB_PRIMARIES and cicp.transfer in _SRGB_TRANSFERS else cicp
    if not _changes_colours(meaning.profile, count):
        return Cicp()
    is_p3 = not grey and not _changes_colours(meaning.profile, count, build_profile(_DISPLAY_P3, grey))
    return _DISPLAY_P3 if is_p3 else None


@functools.lru_cache(maxsize=16)  # the photographs of a folder mostly share one profile
def _changes_colours(profile: bytes, count: int, target: bytes | None = None) -> bool:
    probe = np.stack(np.meshgrid(*[_PROBE_LEVELS] * count), axis=-1).reshape(len(_PROBE_LEVELS), -1, count)
    try:
        return bool(np.abs(_transform(probe, profile, target).astype(int) - probe).max() > _SAME_AS_SRGB)
    except imagecodecs.CmsError:
        return False


def _transform(colours: np.ndarray, profile: bytes, target: bytes | None = None) -> np.ndarray:
    grey = colours.shape[2] == 1
    rgb = imagecodecs.cms_transform(
        np.ascontiguousarray(colours[..., 0] if grey else colours),
        profile,
        target or imagecodecs.cms_profile("srgb"),
        colorspace={1: "gray", 3: "rgb", 4: "cmyk"}[colours.shape[2]],
        outcolorspace="rgb",
        planar=False,
    )
    return rgb[..., 1:2] if grey else rgb


def _hdr_to_srgb(colours: np.ndarray, cicp: Cicp) -> np.ndarray:
    """HDR's reference white, 203 cd/m², becomes sRGB's white. What is brighter is clipped."""
    av = require("av", "video", purpose="HDR colour (PQ or HLG)")
    rgb = np.broadcast_to(stretch(colours, white_of(colours.dtype), np.uint16), (*colours.shape[:2], 3))
    frame = av.VideoFrame.from_ndarray(rgb.copy(), format="rgb48le")
    frame.color_primaries, frame.color_trc = cicp
    graph = _hdr_filter(frame.width, frame.height, threading.get_ident())
    graph.push(frame)
    return stretch(graph.pull().to_ndarray()[..., : colours.shape[2]], 65535, colours.dtype)


@functools.lru_cache(maxsize=4)
def _hdr_filter(width: int, height: int, _thread: int) -> Any:
    """FFmpeg takes seconds to build the filter's table, so each thread keeps its filter for the next frame."""
    graph = require("av", "video").filter.Graph()
    graph.link_nodes(
        graph.add_buffer(width=width, height=height, format="rgb48le", time_base=Fraction(1)),
        graph.add("scale", "out_primaries=bt709:out_transfer=iec61966-2-1"),
        graph.add("format", "rgb48le"),
        graph.add("buffersink"),
    ).configure()
    return graph


def cmyk_to_srgb(samples: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Convert the first four bands through their press profile, or by the plain formula where none is fit."""
    inks, others, white = samples[..., :4], samples[..., 4:], white_of(samples.dtype)
    if profile and inks.dtype in (np.uint8, np.uint16):
        with contextlib.suppress(imagecodecs.CmsError):
            return np.dstack([_transform(inks, profile), others])
    rgb = (white - inks[..., :3]) * ((white - inks[..., 3:]) / np.float32(white))
    return np.dstack([(rgb if inks.dtype.kind == "f" else np.rint(rgb)).astype(inks.dtype), others])


def white_of(dtype: DTypeLike) -> int:
    """The largest value of an integer type, or 1 for floats."""
    return int(np.iinfo(dtype).max) if np.dtype(dtype).kind in "iu" else 1


def stretch(samples: np.ndarray, peak: int, dtype: DTypeLike | None = None) -> np.ndarray:
    """Scale 0..`peak` to the whole range of an unsigned type, by default the samples' own."""
    dtype = np.dtype(dtype or samples.dtype)
    factor, remainder = divmod(white_of(dtype), peak)
    if remainder or samples.dtype.kind == "f":
        return np.rint(samples.clip(0, peak) * (white_of(dtype) / peak)).astype(dtype)
    return samples.astype(dtype, copy=False) if factor == 1 else samples * dtype.type(factor)


def straighten_alpha(samples: np.ndarray, white: int) -> np.ndarray:
    """Undo the multiplication of colours by the last band."""
    alpha = samples[..., -1:]
    colours = samples[..., :-1] * np.divide(white, alpha, out=np.zeros(alpha.shape), where=alpha > 0)
    if samples.dtype.kind != "f":
        colours = np.rint(colours).clip(0, white)
    return np.dstack([colours.astype(samples.dtype), alpha])
