# ruff: noqa: TID251  (lazy_loader needs relative imports)
from .comparison import compare as compare
from .container import MAX_PIXELS as MAX_PIXELS
from .container import read_metadata as read_metadata
from .decoder import decompress as decompress
from .encoder import DEFAULT_EFFORT as DEFAULT_EFFORT
from .encoder import DEFAULT_QUALITY as DEFAULT_QUALITY
from .encoder import MAX_EFFORT as MAX_EFFORT
from .encoder import compress as compress
from .inspection import Description as Description
from .inspection import Model as Model
from .inspection import describe as describe
from .inspection import read_model as read_model
from .quadratics import approximate as approximate
