from .compiling import kernel as kernel

__version__: str
from . import files as files
from . import metrics as metrics
from . import plots as plots
from .files.clips import clip_writer as clip_writer
from .files.clips import read_clip as read_clip
from .files.label_maps import label_stack_writer as label_stack_writer
from .files.label_maps import read_ground_truth as read_ground_truth
from .files.label_maps import read_labels as read_labels
from .files.label_maps import write_labels as write_labels
from .files.reading import read_exif as read_exif
from .files.reading import read_image as read_image
from .files.writing import write_image as write_image
