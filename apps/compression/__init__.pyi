# ruff: noqa: TID251  (lazy_loader needs relative imports)
from .approximation import approximate as approximate
from .comparison import compare as compare
from .decoding import DEFAULT_MAX_PIXELS as DEFAULT_MAX_PIXELS
from .decoding import decompress as decompress
from .encoding import DEFAULT_EFFORT as DEFAULT_EFFORT
from .encoding import DEFAULT_QUALITY as DEFAULT_QUALITY
from .encoding import MAX_EFFORT as MAX_EFFORT
from .encoding import compress as compress
from .format.errors import FormatError as FormatError
from .inspection import Description as Description
from .inspection import describe as describe
from .inspection import read_metadata as read_metadata
from .model import Model as Model
from .model import read_model as read_model
from .rasters import compress_raster as compress_raster
from .rasters import decompress_raster as decompress_raster
from .rasters import read_meaning as read_meaning
