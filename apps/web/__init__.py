"""The pages that sspx shows in a browser: plain HTML, CSS and JavaScript modules, and what serves them."""

from sspx.apps.web.annotation.routes import annotation_app
from sspx.apps.web.linking import copy_decoder
from sspx.apps.web.serving import serve
from sspx.apps.web.viewer.document import viewer_app, viewer_page

__all__ = ["annotation_app", "copy_decoder", "serve", "viewer_app", "viewer_page"]
