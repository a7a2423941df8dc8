import flask
import pytest

from sspx.apps.web.serving import private_app


@pytest.fixture
def site(tmp_path):
    (tmp_path / "page/state").mkdir(parents=True)
    for name in ("page/index.html", "page/state/main.js", "page/notes.txt", "beside.html"):
        (tmp_path / name).write_text(name)
    routes = flask.Blueprint("api", __name__)
    routes.post("/edits")(lambda: "edited")
    app = private_app(tmp_path / "page", routes)
    return app.test_client(), f"/{app.config['TOKEN']}/"


def test_the_page_and_its_routes_are_served_below_the_token(site):
    client, root = site
    assert client.get(root).text == "page/index.html"
    assert client.get(root + "state/main.js").mimetype == "text/javascript"
    assert "default-src 'self'" in client.get(root).headers["Content-Security-Policy"]
    own = {"Host": "127.0.0.1:8123", "Origin": "http://127.0.0.1:8123"}
    assert client.post(root + "edits", headers=own).text == "edited"


@pytest.mark.parametrize("path", ["/", "/index.html", "/edits", "/wrong/edits", "/é/"])
def test_nothing_is_served_without_the_token(site, path):
    assert [method(path).status_code for method in (site[0].get, site[0].post)] == [403, 403]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test:80"},
        {"Origin": "http://example.test"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(site, headers):
    client, root = site
    assert client.get(root, headers=headers).status_code == 403
    assert client.post(root + "edits", headers=headers).status_code == 403


@pytest.mark.parametrize("name", ["notes.txt", "../beside.html", "%2e%2e/beside.html", "state"])
def test_no_other_file_is_served(site, name):
    assert site[0].get(site[1] + name).status_code == 404
