"""An image codec: superpixels painted with quadratics, and a residual over them.

Names are imported on first use, so that decoding does not load the encoder.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
