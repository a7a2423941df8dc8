"""The pages that sspx shows in a browser: plain HTML, CSS and JavaScript modules, and what serves them."""

from sspx.apps.web.annotation.routes import annotation_app
from sspx.apps.web.serving import serve

__all__ = ["annotation_app", "serve"]
