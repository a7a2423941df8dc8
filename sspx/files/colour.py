"""From the colours that a file stores to sRGB with straight alpha."""

import io

import imagecodecs
import numpy as np
from PIL import Image, ImageCms

# A profile that moves no probe colour by more than this many 8-bit levels is sRGB under another name. Converting
# through it would only add rounding errors to the user's pixels.
_SAME_AS_SRGB = 1
_PROBE_LEVELS = np.arange(0, 256, 15, dtype=np.uint8)


def to_srgb(image: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Convert grey or RGB pixels of 8 or 16 bits from an ICC profile. As in browsers, an unfit profile is ignored."""
    channels = np.atleast_3d(image)
    colours = 1 if channels.shape[2] < 3 else 3
    if not profile or image.dtype not in (np.uint8, np.uint16) or channels.shape[2] > 4:
        return image
    probe = np.stack(np.meshgrid(*[_PROBE_LEVELS] * colours), axis=-1).reshape(len(_PROBE_LEVELS), -1, colours)
    try:
        if np.abs(_convert(probe, profile).astype(int) - probe).max() <= _SAME_AS_SRGB:
            return image
    except imagecodecs.CmsError:
        return image
    return np.dstack([_convert(channels[..., :colours], profile), channels[..., colours:]]).reshape(image.shape)


def _convert(colours: np.ndarray, profile: bytes) -> np.ndarray:
    grey = colours.shape[2] == 1
    rgb = imagecodecs.cms_transform(
        np.ascontiguousarray(colours[..., 0] if grey else colours),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace="gray" if grey else "rgb",
        outcolorspace="rgb",
        planar=False,
    )
    return rgb[..., 1:2] if grey else rgb


def inks_to_srgb(picture: Image.Image) -> Image.Image:
    """Convert CMYK through its press profile, or by Pillow's plain formula where it has none."""
    profile = picture.info.get("icc_profile") or b""
    if profile[16:20] != b"CMYK":
        return picture.convert("RGB")
    converted = ImageCms.profileToProfile(
        picture, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
    )
    assert converted is not None
    return converted


def straighten_alpha(image: np.ndarray) -> np.ndarray:
    """Undo the multiplication of colours by the last channel."""
    peak = np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1
    alpha = image[..., -1:]
    colours = image[..., :-1] * np.divide(peak, alpha, out=np.zeros(alpha.shape), where=alpha > 0)
    if image.dtype.kind == "u":
        colours = np.rint(colours).clip(0, peak)
    return np.dstack([colours.astype(image.dtype), alpha])
