"""``sspx view``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sspx.apps import compression
from sspx.apps.cli import options
from sspx.apps.cli.batches.outputs import check_suffix, drafts_for
from sspx.apps.cli.browser import Browser, Port, announcer
from sspx.apps.cli.printing import say


def view(
    file: Annotated[Path, Argument(metavar="FILE", readable=False, help="An .sspx file.")],
    *,
    page: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PAGE.html", help="Only save the page, as one file that works offline."),
    ] = None,
    max_pixels: options.MaxPixels = None,
    force: options.Force = False,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Show an .sspx file with its regions and quadratics, in your browser."""
    from sspx.apps import web

    check_suffix(page, (".html", ".htm"))
    with drafts_for([page], [file], force=force) as [draft]:
        try:
            document = web.viewer_page(file.read_bytes(), file.name, max_pixels=max_pixels)
        except compression.FormatError as error:
            raise ValueError(f"{file}: {error}") from None
        if draft:
            draft.write_bytes(document.encode())
    if page:
        say(f"{file} -> {page}: {page.stat().st_size:,} bytes")
    else:
        web.serve(web.viewer_app(document), port, announcer("open that address; Ctrl-C stops the server", browser))
