"""The annotation of one image, and its file format, which docs/annotate.md specifies."""

import base64
import hashlib
import json
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

import sspx
from sspx.apps.saliency import Box

FORMAT, VERSION = "sspx-annotation", 1
OPAQUE = 128  # the least opacity of a pixel in an object's mask


class Matte(NamedTuple):
    """An object's opacity, cut to the window outside which it is zero, and compressed."""

    window: Box
    png: bytes

    @classmethod
    def of(cls, alpha: np.ndarray) -> "Matte | None":
        """The matte of a full-size opacity, or None if its mask is empty."""
        if alpha.max() < OPAQUE:
            return None
        window, png = Box.around(alpha), imagecodecs.PNG
        pixels = np.ascontiguousarray(alpha[window.slices])
        return cls(window, bytes(imagecodecs.png_encode(pixels, strategy=png.STRATEGY.RLE, filter=png.FILTER.NONE)))

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.window).encode() + self.png).hexdigest()[:16]

    def cropped(self) -> np.ndarray:
        """The uint8 opacity within the window."""
        try:
            return np.asarray(imagecodecs.png_decode(self.png, out=np.empty(self.window.shape, np.uint8)))
        except (imagecodecs.PngError, ValueError) as error:
            raise ValueError(f"the saved mask of an object is damaged ({error})") from error

    def alpha(self, shape: tuple[int, int]) -> np.ndarray:
        """The uint8 opacity in an image of this shape."""
        alpha = np.zeros(shape, np.uint8)
        alpha[self.window.slices] = self.cropped()
        return alpha


class Instance(NamedTuple):
    """One object in an image."""

    id: int
    category: str
    matte: Matte


class Record(NamedTuple):
    """The objects in one image, and which image that was."""

    sha256: str  # of the image's file
    shape: tuple[int, int]
    instances: tuple[Instance, ...] = ()

    def instance(self, number: object) -> Instance:
        for instance in self.instances:
            if instance.id == number:
                return instance
        raise ValueError(f"this image has no object {number}")

    def with_instance(self, number: int | None, category: str, matte: Matte | None) -> "Record":
        """The record with one object changed, or added if it has no number, or deleted if it has no matte."""
        instances = {instance.id: instance for instance in self.instances}
        number = max(instances, default=0) + 1 if number is None else number
        if matte is None:
            instances.pop(number, None)
        else:
            instances[number] = Instance(number, category, matte)
        return self._replace(instances=tuple(instances.values()))


def encode(record: Record) -> bytes:
    objects = [
        {"id": number, "class": category, "window": matte.window, "alpha": base64.b64encode(matte.png).decode()}
        for number, category, matte in record.instances
    ]
    image = {"sha256": record.sha256, "height": record.shape[0], "width": record.shape[1]}
    return json.dumps({"format": FORMAT, "version": VERSION, "image": image, "objects": objects}, indent=1).encode()


def decode(data: bytes) -> Record:
    """Read a record, or raise a ValueError that ends the sentence "The file ..."."""
    try:
        document = json.loads(data)
        if (document["format"], document["version"]) == (FORMAT, VERSION):
            return _decode_version_1(document)
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"is damaged ({type(error).__name__}: {error})") from error
    raise ValueError(f"is version {document['version']!r} of {document['format']}, which this sspx does not read")


def _decode_version_1(document: dict[str, Any]) -> Record:
    image = document["image"]
    shape = _typed(image["height"], int), _typed(image["width"], int)
    if min(shape) < 1 or shape[0] * shape[1] > sspx.MAX_PIXELS:
        raise ValueError(f"the image's size is {shape}")
    instances = []
    for each in document["objects"]:
        window = Box(*(_typed(side, int) for side in each["window"]))
        if min(window.shape) < 1 or not Box.whole(shape).covers(window):
            raise ValueError(f"the window {list(window)} is not in the image")
        matte = Matte(window, base64.b64decode(each["alpha"], validate=True))
        instances.append(Instance(_typed(each["id"], int), _typed(each["class"], str), matte))
    if len({instance.id for instance in instances}) < len(instances):
        raise ValueError("two objects have one id")
    return Record(_typed(image["sha256"], str).lower(), shape, tuple(instances))


def _typed(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise TypeError(f"{value!r} is not {kind.__name__}")
    return value
