"""Images, label maps and clips on disk. Every write is all or nothing.

Names are imported on first use, so that the command starts without NumPy or Pillow.
"""

import lazy_loader

# The public names are listed once, in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
