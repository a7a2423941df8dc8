"""Structure-sensitive superpixels, and the tables and graphs of their regions.

Names are imported on first use, so that ``import sspx`` and ``sspx --help`` do not wait for Numba.
"""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed once, in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
