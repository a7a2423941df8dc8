"""``sspx annotate``."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import sspx
from sspx.apps.cli.browser import Browser, Port, announcer


def annotate(
    source: Annotated[Path, Argument(metavar="IMAGES", readable=False, help="A folder of images, or one image.")],
    *,
    recursive: Annotated[bool, Option("--recursive", "-r", help="Look in subfolders too.")] = False,
    annotations: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save here, and not in sspx-annotations/ beside the images.")
    ] = None,
    least_confident_first: Annotated[
        bool, Option("--least-confident-first", help="Start where the automatic figure is most in doubt.")
    ] = False,
    model: Annotated[Literal["dinov2", "light"] | None, Option(help="As for sspx closure.")] = None,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Outline objects by clicking, in your browser."""
    from PIL import Image

    from sspx.apps import web

    Image.MAX_IMAGE_PIXELS = sspx.MAX_PIXELS
    sys.setswitchinterval(0.0005)  # a click releases the GIL often, and would wait 5 ms each time for background work
    app = web.annotation_app(
        source, recursive=recursive, annotations=annotations, model=model, least_confident_first=least_confident_first
    )
    advice = "open that address to annotate. Each step is saved as you take it; Ctrl-C stops the server"
    web.serve(app, port, announcer(advice, browser))
