"""A web server for one person on this machine."""

import secrets
from collections.abc import Callable
from pathlib import Path

import flask
import waitress

LOOPBACK = "127.0.0.1"
THREADS = 6  # as many as a browser opens connections to one server

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}


def private_app(page: Path | None, routes: flask.Blueprint) -> flask.Flask:
    """An application that serves a page's files, if it has any, and some routes, all below ``/TOKEN/``.

    The token, ``app.config["TOKEN"]``, keeps out this machine's other users. It is in the path because a cookie would
    be sent to every other local port too. The checks of Host and Origin keep out the sites that the browser visits.
    """
    app, token = flask.Flask(__name__, static_folder=None), secrets.token_urlsafe(16)
    app.config.update(TOKEN=token, MAX_CONTENT_LENGTH=2**20)

    @app.before_request
    def refuse_strangers() -> flask.Response | None:
        request = flask.request
        if request.host.partition(":")[0] not in (LOOPBACK, "localhost"):
            refusal = f"This server answers only as {LOOPBACK} or localhost."
        elif request.origin not in (None, f"http://{request.host}"):
            refusal = "This server answers only its own page."
        elif not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            refusal = "Open the whole address that sspx printed. It is new at each start."
        else:
            return None
        return flask.Response(refusal, 403, mimetype="text/plain")

    @app.after_request
    def restrict(response: flask.Response) -> flask.Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    for blueprint in [_files_of(page), routes] if page else [routes]:
        app.register_blueprint(blueprint, url_prefix=f"/{token}")
    return app


def _files_of(page: Path) -> flask.Blueprint:
    routes = flask.Blueprint("page", __name__)
    files = {path.relative_to(page).as_posix(): path for path in page.rglob("*") if path.suffix in _MEDIA_TYPES}

    @routes.get("/")
    @routes.get("/<path:name>")
    def page_file(name: str = "index.html") -> flask.Response:
        path = files.get(name) or flask.abort(404)
        return flask.Response(path.read_bytes(), mimetype=_MEDIA_TYPES[path.suffix])

    return routes


def serve(app: flask.Flask, port: int, announce: Callable[[str], None]) -> None:
    """Serve a `private_app` on loopback until the process ends. `announce` gets its address; port 0 is any free one."""
    try:
        server = waitress.create_server(app, host=LOOPBACK, port=port, threads=THREADS)
    except OSError as error:
        raise OSError(error.errno, error.strerror, f"port {port}") from error
    announce(f"http://{LOOPBACK}:{server.effective_port}/{app.config['TOKEN']}/")
    server.run()
