from .compiling import kernel as kernel

__version__: str
