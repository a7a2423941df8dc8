"""Putting a file, the decoder and the viewer's page into one HTML document."""

import base64
import hashlib
import json
import string
from pathlib import Path

import flask

from sspx.apps import compression
from sspx.apps.web.linking import WEB, WEIGHTS_LOCATION, WORKER, WORKER_LOCATION, link
from sspx.apps.web.serving import private_app

_PAGE, _ANNOTATION = WEB / "viewer/page", WEB / "annotation/page"


def viewer_page(data: bytes, name: str, *, max_pixels: int | None = None) -> str:
    """An HTML document that shows an .sspx file, with its regions and its quadratics. It needs no other file.

    Parameters
    ----------
    data
        The file's bytes. The document holds them all, metadata included.
    name
        What the page calls the file.
    max_pixels
        The page refuses a larger image. By default, `compression.max_pixels_for` the data.

    Raises
    ------
    compression.FormatError
        If the file is cut short, damaged or of another format.
    """
    weights = {path.name: _data_url(path) for path in compression.weight_files(data)}
    find_weights = f"export const weightsUrl = (file) => new URL({_json(weights)}[file]);"
    worker = f"new Blob([{_json(link(WORKER, {WEIGHTS_LOCATION: find_weights}))}], {{ type: 'text/javascript' }})"
    start_worker = f"export const startWorker = () => new Worker(URL.createObjectURL({worker}));"
    script = link(_PAGE / "main.js", {WORKER_LOCATION: start_worker})
    style = "".join(path.read_text("utf-8") for path in (_ANNOTATION / "styles/controls.css", _PAGE / "viewer.css"))
    file = {"name": name, "maxPixels": max_pixels or compression.max_pixels_for(data), "base64": _base64(data)}
    return string.Template((_PAGE / "index.html").read_text("utf-8")).substitute(
        policy=f"default-src 'none'; script-src {_hash(script)} 'wasm-unsafe-eval'; style-src {_hash(style)}; "
        "worker-src blob:; img-src blob: data:; connect-src data:; base-uri 'none'",
        icon=_data_url(_ANNOTATION / "icon.svg", "image/svg+xml"),
        style=style,
        file=_json(file),
        script=script,
    )


def viewer_app(document: str) -> flask.Flask:
    """An application for `serve` that gives a `viewer_page`, and nothing else."""
    routes = flask.Blueprint("viewer", __name__)
    headers = {"Content-Security-Policy": "frame-ancestors 'none'"}  # the document holds the rest of its policy
    routes.add_url_rule("/", "page", lambda: flask.Response(document, headers=headers, mimetype="text/html"))
    return private_app(None, routes)


def _json(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(value).replace("<", "\\u003c")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _data_url(path: Path, media_type: str = "application/octet-stream") -> str:
    return f"data:{media_type};base64,{_base64(path.read_bytes())}"


def _hash(text: str) -> str:
    return f"'sha256-{_base64(hashlib.sha256(text.encode()).digest())}'"
