"""What the commands that serve a page share."""

import threading
from collections.abc import Callable
from typing import Annotated

from typer import Option

from sspx.apps.cli.printing import complain, say

Port = Annotated[int, Option(min=0, max=65535, help="The port on 127.0.0.1. 0 takes any free one.")]
Browser = Annotated[bool, Option(help="Open the page in your browser.")]


def announcer(advice: str, opens_browser: bool) -> Callable[[str], None]:
    """What to do once a server has its address."""
    import webbrowser

    def announce(address: str) -> None:
        say(address)
        complain(advice)
        if opens_browser:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    return announce
