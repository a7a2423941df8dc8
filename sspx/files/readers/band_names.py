"""The names that GDAL and OME give to a TIFF's bands, both in XML."""

import contextlib
import functools
import html
from typing import Any
from xml.etree import ElementTree

_GDAL_METADATA_TAG = 42112


def band_names(page: Any) -> tuple[str, ...] | None:
    """A name for each band, empty where it has none. None if there are no names, or they cannot be read."""
    names: list[str] = []
    with contextlib.suppress(ElementTree.ParseError, TypeError, ValueError):
        if page.parent.is_ome:
            names = _channel_names(page.parent.ome_metadata)
        elif text := page.tags.valueof(_GDAL_METADATA_TAG):
            items = ElementTree.fromstring(text).findall("Item[@role='description']")
            found = {item.get("sample"): item.text or "" for item in items}
            names = [found.get(str(band), "") for band in range(page.samplesperpixel)]
            names = [html.unescape(name) for name in names]  # GDAL escapes them twice
    return tuple(names) if any(names) else None


@functools.lru_cache(maxsize=1)  # every frame of a stack asks, and the text grows with their number
def _channel_names(description: str) -> list[str]:
    pixels = ElementTree.fromstring(description).find(".//{*}Pixels")
    if pixels is None:
        return []
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    return names if pixels.get("SizeC") == str(len(names)) else []  # RGB is one channel of three samples
