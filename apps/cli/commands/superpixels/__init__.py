"""``sspx segment`` and ``sspx video``.

`command` has the options of ``segment``, `images` and `volumes` what it does with each input, and `clips` is ``video``.
"""

from sspx.apps.cli.commands.superpixels.clips import video
from sspx.apps.cli.commands.superpixels.command import segment

__all__ = ["segment", "video"]
