"""The error with which a decoder refuses a file."""


class FormatError(ValueError):
    """The data is not a valid .sspx file: it is cut short, damaged, of another format, newer, or beyond the limits."""
