"""What the page can ask of the server. Images are named by their places in the folder's list, never by a path."""

import contextlib
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import flask
from flask import request
from werkzeug.exceptions import HTTPException

from sspx.apps import closure
from sspx.apps.web.annotation import exports
from sspx.apps.web.annotation.editing import Editor
from sspx.apps.web.annotation.folder import Folder
from sspx.apps.web.annotation.ratings import Ratings
from sspx.apps.web.annotation.records import Matte
from sspx.apps.web.serving import private_app

PAGE = Path(__file__).with_name("page")

Json = dict[str, Any]


def annotation_app(
    source: Path,
    *,
    recursive: bool = False,
    annotations: Path | None = None,
    model: str | None = None,
    least_confident_first: bool = False,
) -> flask.Flask:
    """The application behind ``sspx annotate``, whose options these are. No image is read until a page asks for it."""
    folder = Folder(source, recursive=recursive, annotations=annotations)
    ratings, api = Ratings(folder, model), flask.Blueprint("api", __name__)
    threading.Thread(target=folder.gather_categories, daemon=True).start()
    api.register_blueprint(_folder_routes(folder, ratings, least_confident_first), url_prefix="/folder")
    api.register_blueprint(_image_routes(Editor(folder, model), ratings), url_prefix="/images/<int:index>")

    @api.errorhandler(Exception)
    def refuse(error: Exception) -> tuple[Json, int]:
        return {"error": _explained(error)}, (error.code or 400) if isinstance(error, HTTPException) else 422

    return private_app(PAGE, api)


def _folder_routes(folder: Folder, ratings: Ratings, least_confident_first: bool) -> flask.Blueprint:
    routes = flask.Blueprint("folder", __name__)

    @routes.get("/images")
    def images() -> Json:
        return {
            "title": folder.root.name,
            "home": str(folder.home),
            "names": folder.names,
            "annotated": [index for index in range(len(folder.names)) if folder.is_annotated(index)],
            "leastConfidentFirst": least_confident_first,
        }

    @routes.get("/ratings")
    def new_ratings() -> Json:
        return {"ratings": ratings.since(request.args.get("since", 0, int))}

    @routes.get("/coco")
    def coco() -> flask.Response:
        return _streamed(_coco_messages(folder, for_editors="editors" in request.args))

    return routes


def _coco_messages(folder: Folder, for_editors: bool) -> Iterator[Json]:
    indices = [index for index in range(len(folder.names)) if folder.is_annotated(index)]
    data_sets, left_out = [], []
    for done, index in enumerate(indices):
        yield {"done": done, "total": len(indices)}
        try:
            data_sets.append(exports.coco_of(folder, index, for_editors=for_editors))
        except (ValueError, OSError) as error:
            left_out.append(f"{folder.names[index]}: {_explained(error)}")
    yield {"coco": closure.merge_coco(filter(None, data_sets)), "leftOut": left_out}


def _image_routes(editor: Editor, ratings: Ratings) -> flask.Blueprint:
    routes, folder = flask.Blueprint("image", __name__), editor.folder

    @routes.before_request
    def check_index() -> None:
        if (request.view_args or {})["index"] >= len(folder.images):
            flask.abort(404)

    @routes.get("/state")
    def state(index: int) -> Json:
        return editor.state(index)

    @routes.get("/picture")
    def picture(index: int) -> flask.Response:
        data, media_type = editor.photo(index).for_browser()
        return flask.Response(data, mimetype=media_type)

    @routes.get("/suggestion")
    def suggestion(index: int) -> Json:
        photo = editor.photo(index)
        _, matte, confidence = photo.suggestion
        rings = [] if matte is None else exports.exact_rings(matte)
        return {"sha256": photo.sha256, "rings": rings, "confidence": confidence}

    def saved_matte(index: int, digest: str) -> Matte:
        record = folder.load(index).record
        mattes = {instance.matte.digest: instance.matte for instance in (record.instances if record else ())}
        return mattes.get(digest) or flask.abort(404)

    @routes.get("/outlines/<digest>")
    def outline(index: int, digest: str) -> Json:
        return {"rings": exports.exact_rings(saved_matte(index, digest))}

    @routes.post("/outlines/<digest>/prepare")
    def prepare(index: int, digest: str) -> Json:
        """Take the close-up that a saved or painted object needs, before the click that would wait for it."""
        editor.photo(index).selection(saved_matte(index, digest))
        return {}

    @routes.post("/edits")
    def edit(index: int) -> flask.Response:
        ratings.give_way()
        return _streamed(_edit_messages(editor.edit(index, request.get_json())))

    @routes.get("/downloads/<any(cutout, mask, svg):kind>")
    def download(index: int, kind: str) -> flask.Response:
        photo, record, number = editor.photo(index), folder.load(index).record, request.args.get("object", type=int)
        if record is None:
            mattes = [matte] if (matte := photo.suggestion.matte) else []
        elif record.sha256 != photo.sha256:
            raise ValueError("this image has changed since it was outlined")
        else:
            mattes = [each.matte for each in (record.instances if number is None else [record.instance(number)])]
        data, media_type = exports.download(kind, photo, mattes)
        return flask.Response(data, mimetype=media_type)

    return routes


def _edit_messages(steps: Iterator[closure.Figure | Json]) -> Iterator[Json]:
    try:
        for step in steps:
            yield {"preview": exports.preview_rings(step)} if isinstance(step, closure.Figure) else {"state": step}
    finally:
        with contextlib.suppress(Exception):
            list(steps)  # if the page has been closed meanwhile, its last edit is still saved


def _streamed(messages: Iterator[Json]) -> flask.Response:
    """One line of JSON for each message, sent as soon as it is made. A failure is the last message."""

    def lines() -> Iterator[str]:
        try:
            for message in messages:
                yield json.dumps(message, separators=(",", ":")) + "\n"
        except Exception as error:
            yield json.dumps({"error": _explained(error)}) + "\n"

    return flask.Response(lines(), mimetype="application/x-ndjson")


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error) if isinstance(error, ValueError | OSError | HTTPException) else f"{type(error).__name__}: {error}"
