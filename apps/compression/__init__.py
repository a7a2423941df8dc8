"""An image codec: superpixels painted with quadratics, and a residual over them.

Names are imported on first use, so that decoding does not load the encoder. Once this package is imported,
`sspx.read_image` and its kin read .sspx files.
"""

import lazy_loader

from sspx.files import Format, register_format

register_format(Format("sspx", (".sspx",), rb"\x93SX", "sspx.apps.compression.reader"))

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
